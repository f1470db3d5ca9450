// Who sleeps on which word: the table behind every wake() that is more than a store.
#pragma once

#include "platform/ops.h"

#define SLEEPER_BUCKET_BITS 8

// It lies on the sleeping thread's stack, from sleeper_enlist to sleeper_delist.
struct sleeper {
    struct sleeper *next;
    const word_t *word;
    unsigned cpu;
    word_t listed;
};

// Zeroed memory is an empty table.
struct sleepers {
    struct sleeper_bucket {
        OWN_LINE word_t guard;
        word_t count;
        struct sleeper *first, *last;
    } buckets[1 << SLEEPER_BUCKET_BITS];
};

// Lists the sleeper, unless its word has already left `seen`.
bool sleeper_enlist(struct sleepers *table, struct sleeper *sleeper, uint64_t seen);

// Takes it off the list, if no waker has.
void sleeper_delist(struct sleepers *table, struct sleeper *sleeper);

// After a store to the word: wakes up to `most` of its sleepers, oldest first.
void sleepers_wake(struct sleepers *table, const word_t *word, unsigned most);
