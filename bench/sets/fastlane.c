// J.-T. Wamhoff, C. Fetzer, P. Felber, E. Riviere and G. Muller, "FastLane", 2013.
// One master writes in place and never aborts. Helpers speculate, and commit one
// at a time between two of its transactions.
//
// Whoever makes the clock odd may write, and stamps each word first. The master
// keeps it odd from one transaction to the next until a helper asks for it, so
// that alone it needs no atomic instruction.
#include "bench/sets/tx_log.h"

static uint64_t take_clock(struct tx *tx)
{
    word_t *clock = &tx->memory->clock;
    for (;;) {
        uint64_t time = word_load(clock, RELAXED);
        if (time % 2) {
            wait_once(tx->waiter, clock, time, PLACE_UNKNOWN);
        } else if (word_cas(clock, time, time + 1, ACQUIRE) == time) {
            wait_over(tx->waiter);
            return time + 1;
        }
    }
}

static void give_clock(struct tx *tx, uint64_t owned)
{
    word_store(&tx->memory->clock, owned + 1, RELEASE);
    wake(tx->waiter, &tx->memory->clock);
}

static void write_stamped(struct tx *tx, word_t *word, uint64_t value, uint64_t owned)
{
    word_store(stamp_of(tx, word), owned, RELAXED);
    // Pairs with the load in helper_read: whoever sees the value sees the stamp.
    word_store(word, value, RELEASE);
}

static void master_begin(struct tx *tx)
{
    if (likely(tx->time))
        return;
    uint64_t requests = word_load(&tx->memory->requests, RELAXED);
    if (requests % 2)
        wait_while(tx->waiter, &tx->memory->requests, requests, PLACE_UNKNOWN);
    tx->time = take_clock(tx);
}

static void master_write(struct tx *tx, word_t *word, uint64_t value)
{
    write_stamped(tx, word, value, tx->time);
    tx->written = 1;
}

static void master_leave(struct tx *tx)
{
    if (tx->time)
        give_clock(tx, tx->time);
    tx->time = 0;
}

static bool master_commit(struct tx *tx)
{
    if (unlikely(word_load(&tx->memory->requests, RELAXED) % 2))
        master_leave(tx);
    else if (tx->written)
        word_store(&tx->memory->clock, tx->time += 2, RELEASE);
    tx->written = 0;
    return true;
}

const struct tx_method fastlane_master = {
    .begin = master_begin, .write = master_write, .commit = master_commit, .leave = master_leave};

// Rounding down makes the writes of a transaction under way too new.
static void helper_begin(struct tx *tx)
{
    log_start(tx, word_load(&tx->memory->clock, ACQUIRE) & ~UINT64_C(1));
}

static uint64_t helper_read(struct tx *tx, const word_t *word)
{
    if (unlikely(tx->doomed))
        return 0;
    const struct tx_write *own = logged_write(tx, word);
    if (own)
        return own->value;
    uint64_t value = word_load(word, ACQUIRE);
    const word_t *stamp = stamp_of(tx, word);
    if (unlikely(word_load(stamp, RELAXED) > tx->time))
        return doom(tx);
    log_read(tx, stamp);
    return value;
}

static void helper_write(struct tx *tx, word_t *word, uint64_t value)
{
    if (!tx->doomed)
        log_write(tx, word, value);
}

static bool reads_hold(const struct tx *tx)
{
    for (size_t i = 0; i < tx->read_count; i++)
        if (word_load(tx->reads[i], RELAXED) > tx->time)
            return false;
    return true;
}

static bool commit_in_turn(struct tx *tx)
{
    word_t *requests = &tx->memory->requests;
    uint64_t before = word_load(requests, RELAXED);
    word_store(requests, before + 1, RELAXED);
    uint64_t owned = take_clock(tx);
    bool valid = reads_hold(tx);
    for (unsigned i = 0; valid && i < tx->write_count; i++)
        write_stamped(tx, tx->writes[i].word, tx->writes[i].value, owned);
    give_clock(tx, owned);
    word_store(requests, before + 2, RELAXED);
    wake(tx->waiter, requests);
    return valid;
}

static bool helper_commit(struct tx *tx)
{
    if (tx->doomed || !tx->write_count)
        return !tx->doomed;
    sync_lock(&tx->memory->helpers, tx->waiter);
    // A first look spares the master a commit that is bound to fail.
    bool committed = reads_hold(tx) && commit_in_turn(tx);
    sync_unlock(&tx->memory->helpers, tx->waiter);
    return committed;
}

const struct tx_method fastlane_helper = {
    .begin = helper_begin, .read = helper_read, .write = helper_write, .commit = helper_commit};
