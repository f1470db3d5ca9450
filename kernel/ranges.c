#include "kernel/ranges.h"

#include <string.h>

#include "drivers/board/x86.h"

static void insert(struct ranges *set, unsigned index, struct range range)
{
    if (range.start >= range.end || set->count == RANGES_MAX)
        return;
    memmove(&set->at[index + 1], &set->at[index], (set->count++ - index) * sizeof range);
    set->at[index] = range;
}

// Takes out the ranges that overlap or touch *span, widens it to cover them, and returns the
// index at which they stood.
static unsigned extract(struct ranges *set, struct range *span)
{
    unsigned first = 0;
    while (first < set->count && set->at[first].end < span->start)
        first++;
    unsigned past = first;
    for (; past < set->count && set->at[past].start <= span->end; past++) {
        span->start = MIN(span->start, set->at[past].start);
        span->end = MAX(span->end, set->at[past].end);
    }
    memmove(&set->at[first], &set->at[past], (set->count - past) * sizeof *span);
    set->count -= past - first;
    return first;
}

void ranges_add(struct ranges *set, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;
    struct range span = {start, end};
    unsigned index = extract(set, &span);
    insert(set, index, span);
}

void ranges_remove(struct ranges *set, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;
    struct range span = {start, end};
    unsigned index = extract(set, &span);
    insert(set, index, (struct range){end, span.end});
    insert(set, index, (struct range){span.start, start});
}

uint64_t ranges_overlap(const struct ranges *set, uint64_t start, uint64_t end)
{
    uint64_t bytes = 0;
    for (const struct range *range = set->at; range < set->at + set->count; range++)
        if (range->start < end && start < range->end)
            bytes += MIN(end, range->end) - MAX(start, range->start);
    return bytes;
}

uint64_t ranges_page_below(const struct ranges *set, uint64_t limit)
{
    for (unsigned index = set->count; index--;) {
        uint64_t end = align_down(MIN(set->at[index].end, limit), PAGE_BYTES);
        if (end >= set->at[index].start + PAGE_BYTES)
            return end - PAGE_BYTES;
    }
    return 0;
}
