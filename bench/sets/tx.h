// Transactions over words, for the sets. One that meets a conflict is not
// unwound but doomed: from then on it reads 0 and writes nothing, so the code
// inside must come to an end on zeros. Until then all that it read was consistent.
#pragma once

#include "locks/sync.h"

#define TX_WRITES_MAX 256
#define TX_STAMPS 65536

// What the threads share.
struct tx_memory {
    OWN_LINE word_t clock;
    // FastLane's.
    OWN_LINE word_t requests; // odd while a helper wants to commit
    struct sync_mutex helpers;
    OWN_LINE word_t stamps[TX_STAMPS]; // the time of the last write, for the words that map here
};

struct tx;

struct tx_method {
    void (*begin)(struct tx *tx);
    uint64_t (*read)(struct tx *tx, const word_t *word); // NULL: a plain load will do
    void (*write)(struct tx *tx, word_t *word, uint64_t value);
    bool (*commit)(struct tx *tx); // false: it had no effect, and must be tried again
    void (*leave)(struct tx *tx);  // after a spell's last transaction; optional
};

extern const struct tx_method fastlane_master, fastlane_helper, word_stm;

struct tx_write {
    word_t *word;
    uint64_t value;
};

// One for each thread.
struct tx {
    OWN_LINE const struct tx_method *method;
    bool plain_reads;
    bool doomed;
    struct tx_memory *memory;
    struct waiter *waiter;
    uint64_t time; // the clock at which its reads hold; for the master, the odd value that it owns
    const word_t **reads; // their stamps
    size_t read_count, reads_max;
    unsigned write_count, taken_count;
    uint64_t written; // a Bloom filter over `writes`
    struct tx_write writes[TX_WRITES_MAX];
    struct tx_write taken[TX_WRITES_MAX]; // the stamps that word_stm has locked, as they were
};

// Both take NULL for code that runs alone or under a lock.
ALWAYS_INLINE uint64_t tx_read(struct tx *tx, const word_t *word)
{
    if (!tx)
        return data_read(&word->value);
    return tx->plain_reads ? word_load(word, RELAXED) : tx->method->read(tx, word);
}

ALWAYS_INLINE void tx_write(struct tx *tx, word_t *word, uint64_t value)
{
    if (tx)
        tx->method->write(tx, word, value);
    else
        data_write(&word->value, value);
}
