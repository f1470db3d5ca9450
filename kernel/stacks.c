#include "kernel/stacks.h"

#include "drivers/board/x86.h"
#include "kernel/heap.h"
#include "kernel/memory.h"
#include "kernel/paging.h"

#define GUARD_BYTES (16 * PAGE_BYTES)

static struct ranges unused = {1, {{STACK_WINDOW, STACK_WINDOW + STACK_WINDOW_BYTES}}};

void *stack_alloc_on(unsigned node, size_t bytes)
{
    if (!bytes || bytes % PAGE_BYTES || bytes > STACK_WINDOW_BYTES)
        return NULL;
    for (const struct range *room = unused.at; room < unused.at + unused.count; room++) {
        if (room->end - room->start < GUARD_BYTES + bytes)
            continue;
        uint64_t stack = room->start + GUARD_BYTES, physical = memory_pages(node, bytes);
        if (!physical)
            return NULL;
        if (!paging_map_pages(stack, physical, bytes)) {
            paging_unmap(stack, bytes);
            heap_give(physical, bytes);
            return NULL;
        }
        ranges_remove(&unused, room->start, stack + bytes);
        return (void *)stack;
    }
    return NULL;
}

void stack_free(void *stack, size_t bytes)
{
    if (!stack)
        return;
    uint64_t address = (uint64_t)stack, physical = paging_unmap(address, bytes);
    if (!physical)
        panic("the stack at %p was freed twice", stack);
    heap_give(physical, bytes);
    ranges_add(&unused, address - GUARD_BYTES, address + bytes);
}

struct range stack_require(unsigned node, size_t bytes)
{
    uint64_t start = (uint64_t)stack_alloc_on(node, bytes);
    if (!start)
        panic("out of memory: %zu bytes wanted for a stack", bytes);
    return (struct range){start, start + bytes};
}
