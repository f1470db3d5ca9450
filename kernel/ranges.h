// Sets of physical addresses, kept sorted and merged. They need no heap.
#pragma once

#include "platform/base.h"

// A set that would need more ranges loses addresses; it never gains any.
#define RANGES_MAX 512

struct range {
    uint64_t start, end;
};

struct ranges {
    unsigned count;
    struct range at[RANGES_MAX];
};

void ranges_add(struct ranges *set, uint64_t start, uint64_t end);
void ranges_remove(struct ranges *set, uint64_t start, uint64_t end);

// How many of the addresses from `start` up to `end` are in the set.
uint64_t ranges_overlap(const struct ranges *set, uint64_t start, uint64_t end);

// The highest whole page of the set that ends by `limit`; 0 if there is none but page 0.
uint64_t ranges_page_below(const struct ranges *set, uint64_t limit);
