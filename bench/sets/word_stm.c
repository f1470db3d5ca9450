// A time-based STM of the kind of P. Felber, C. Fetzer and T. Riegel's TinySTM,
// 2008: a word is locked when it is first written, values are written back at
// the commit, and a snapshot is extended when it meets a newer word.
//
// A stamp is twice the time of its last commit, or its owner's address plus 1.
#include "bench/sets/tx_log.h"

static uint64_t own_mark(const struct tx *tx)
{
    return (uintptr_t)tx + 1;
}

static void begin(struct tx *tx)
{
    log_start(tx, word_load(&tx->memory->clock, ACQUIRE));
}

static bool reads_hold(const struct tx *tx)
{
    for (size_t i = 0; i < tx->read_count; i++) {
        uint64_t stamp = word_load(tx->reads[i], ACQUIRE);
        if (stamp % 2 ? stamp != own_mark(tx) : stamp / 2 > tx->time)
            return false;
    }
    return true;
}

// The stamp, once it is ours or no newer than the snapshot. Else it dooms the transaction.
static uint64_t usable_stamp(struct tx *tx, const word_t *place)
{
    while (likely(!tx->doomed)) {
        uint64_t stamp = word_load(place, ACQUIRE);
        if (stamp % 2)
            return stamp == own_mark(tx) ? stamp : doom(tx);
        if (likely(stamp / 2 <= tx->time))
            return stamp;
        uint64_t now = word_load(&tx->memory->clock, ACQUIRE);
        tx->doomed = !reads_hold(tx);
        tx->time = now;
    }
    return 0;
}

static uint64_t read_word(struct tx *tx, const word_t *word)
{
    const word_t *place = stamp_of(tx, word);
    uint64_t stamp = usable_stamp(tx, place);
    if (unlikely(tx->doomed))
        return 0;
    if (stamp % 2) {
        const struct tx_write *own = logged_write(tx, word);
        return own ? own->value : word_load(word, RELAXED);
    }
    // Pairs with the write-back: whoever sees a new value sees the stamp locked or newer.
    uint64_t value = word_load(word, ACQUIRE);
    if (unlikely(word_load(place, RELAXED) != stamp))
        return doom(tx);
    log_read(tx, place);
    return value;
}

static void write_word(struct tx *tx, word_t *word, uint64_t value)
{
    word_t *place = stamp_of(tx, word);
    uint64_t stamp = usable_stamp(tx, place);
    bool owned = stamp % 2;
    if (tx->doomed || (!owned && word_cas(place, stamp, own_mark(tx), ACQUIRE) != stamp)) {
        doom(tx);
        return;
    }
    log_write(tx, word, value);
    if (!owned)
        tx->taken[tx->taken_count++] = (struct tx_write){place, stamp};
}

static bool commit(struct tx *tx)
{
    uint64_t now = 0;
    if (!tx->doomed && tx->write_count) {
        now = word_add(&tx->memory->clock, 1, ACQ_REL) + 1;
        tx->doomed = now != tx->time + 1 && !reads_hold(tx);
    }
    for (unsigned i = 0; !tx->doomed && i < tx->write_count; i++)
        word_store(tx->writes[i].word, tx->writes[i].value, RELEASE);
    for (unsigned i = 0; i < tx->taken_count; i++)
        word_store(tx->taken[i].word, tx->doomed ? tx->taken[i].value : 2 * now, RELEASE);
    return !tx->doomed;
}

const struct tx_method word_stm = {
    .begin = begin, .read = read_word, .write = write_word, .commit = commit};
