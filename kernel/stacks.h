// The kernel's side of stack_alloc_on.
#pragma once

#include "kernel/ranges.h"

// For start-up, where running out of memory is the end.
struct range stack_require(unsigned node, size_t bytes);
