#include "kernel/heap.h"

#include "drivers/board/x86.h"

// It lies at the start of the memory that it describes.
struct extent {
    uint64_t end;
    struct extent *next;
};

static struct extent *extents;

void heap_give(uint64_t start, uint64_t bytes)
{
    struct extent *before = NULL, *after = extents;
    while (after && (uint64_t)after < start) {
        before = after;
        after = after->next;
    }
    struct extent given = {start + bytes, after};
    if ((before && before->end > start) || (after && given.end > (uint64_t)after))
        panic("memory at %#lx was freed twice", start);

    if (after && given.end == (uint64_t)after)
        given = *after;
    if (before && before->end == start) {
        *before = given;
    } else {
        *(struct extent *)start = given;
        *(before ? &before->next : &extents) = (struct extent *)start;
    }
}

uint64_t heap_take(uint64_t bytes, uint64_t alignment, struct range within)
{
    for (struct extent **link = &extents; *link; link = &(*link)->next) {
        struct extent *extent = *link;
        uint64_t start = align_up(MAX((uint64_t)extent, within.start), alignment);
        uint64_t limit = MIN(extent->end, within.end);
        if (start >= limit || bytes > limit - start)
            continue;

        struct extent *rest = extent->next;
        if (start + bytes < extent->end) {
            rest = (struct extent *)(start + bytes);
            *rest = *extent;
        }
        if (start == (uint64_t)extent)
            *link = rest;
        else
            *extent = (struct extent){start, rest};
        return start;
    }
    return 0;
}
