// Who sleeps on which word: the table behind every wake() that is more than a store.
#pragma once

#include "platform/cpus.h"

#define SLEEPER_BUCKET_BITS 10

// Zeroed memory is an empty table.
struct sleepers {
    struct sleeper_bucket {
        OWN_LINE word_t guard;
        word_t count;
        struct sleeper *first, *last;
    } buckets[1 << SLEEPER_BUCKET_BITS];
};

// Unless the word has left `seen`, these wait for a sleepers_wake on it: the
// first as a parked thread, the second in a C-state that an IPI ends.
// sleeper_park gives false if it did not wait.
bool sleeper_park(struct sleepers *table, const word_t *word, uint64_t seen);
void sleeper_sleep_in(struct sleepers *table, struct idle_method method, const word_t *word,
                      uint64_t seen);

// The same, with the processor busy until the waker's alert interrupts it.
void sleeper_await_alert(struct sleepers *table, const word_t *word, uint64_t seen);

// After a store to the word: wakes up to `most` of its sleepers, oldest first.
void sleepers_wake(struct sleepers *table, const word_t *word, unsigned most);
