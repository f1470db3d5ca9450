// The logs of a speculative transaction.
#pragma once

#include "bench/sets/tx.h"

static inline word_t *stamp_of(const struct tx *tx, const word_t *word)
{
    return &tx->memory->stamps[(uintptr_t)word / sizeof *word % TX_STAMPS];
}

static inline void log_start(struct tx *tx, uint64_t time)
{
    tx->time = time;
    tx->doomed = false;
    tx->read_count = tx->write_count = tx->taken_count = 0;
    tx->written = 0;
}

static inline uint64_t doom(struct tx *tx)
{
    tx->doomed = true;
    return 0;
}

static inline void log_read(struct tx *tx, const word_t *stamp)
{
    if (unlikely(tx->read_count == tx->reads_max))
        panic("a transaction read more than %zu words", tx->reads_max);
    tx->reads[tx->read_count++] = stamp;
}

static inline uint64_t filter_bit(const word_t *word)
{
    return BIT((uintptr_t)word / sizeof *word % 64);
}

static inline struct tx_write *logged_write(struct tx *tx, const word_t *word)
{
    if (tx->written & filter_bit(word))
        for (unsigned i = 0; i < tx->write_count; i++)
            if (tx->writes[i].word == word)
                return &tx->writes[i];
    return NULL;
}

static inline void log_write(struct tx *tx, word_t *word, uint64_t value)
{
    struct tx_write *entry = logged_write(tx, word);
    if (unlikely(!entry && tx->write_count == TX_WRITES_MAX))
        panic("a transaction wrote more than %d words", TX_WRITES_MAX);
    *(entry ? entry : &tx->writes[tx->write_count++]) = (struct tx_write){word, value};
    tx->written |= filter_bit(word);
}
