// The heap. Only processor 0 uses it, and never inside a window.
#pragma once

#include "platform/base.h"

#define ANY_NODE (~0U)

// Zeroed memory on a LINE_BYTES boundary, from that NUMA node where it has
// some. NULL when there is none left.
void *mem_alloc_on(unsigned node, size_t bytes);

// Accepts NULL.
void mem_free(void *memory);

// A stack of `bytes`, a multiple of 4,096, above a page that faults. Gives its
// lowest address, or NULL. Overflowing it in a task is a crash of that task.
void *stack_alloc_on(unsigned node, size_t bytes);
void stack_free(void *stack, size_t bytes);

static inline void *mem_alloc(size_t bytes)
{
    return mem_alloc_on(ANY_NODE, bytes);
}

// For start-up, where running out of memory is the end.
static inline void *mem_require(size_t bytes)
{
    void *memory = mem_alloc(bytes);
    if (!memory)
        panic("out of memory: %zu bytes wanted", bytes);
    return memory;
}
