// Free memory, as a list of extents in address order. Taking is first fit, so memory below
// 4 GiB goes first; giving merges neighbours.
#pragma once

#include "kernel/ranges.h"

// Addresses and sizes are multiples of LINE_BYTES.
void heap_give(uint64_t start, uint64_t bytes);

// Returns the address of a block that lies inside `within`, or 0.
uint64_t heap_take(uint64_t bytes, uint64_t alignment, struct range within);
