// Physical addresses, for the drivers that only the kernel has.
#pragma once

#include "platform/base.h"

// Makes firmware memory or a device's registers reachable, and returns the
// pointer: cached where the memory map says RAM, uncached elsewhere. Mappings
// are permanent, and asking twice is harmless. NULL for an impossible address.
// Memory from mem_alloc lies at its physical address.
void *physical_map(uint64_t address, size_t bytes);

// True if any of it is the kernel's image, or RAM that the heap was given.
bool physical_is_ours(uint64_t address, size_t bytes);
