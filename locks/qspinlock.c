// Linux's queued spin lock, by W. Long and P. Zijlstra, 2015, without its
// paravirtual parts. One word holds (tail, pending, locked):
//
//   uncontended  (0,0,0) -> (0,0,1) -> (0,0,0)
//   one waiter   (0,0,1) -> (0,1,1) -> (0,1,0) -> (0,0,1)   it needs no node
//   more         (n,x,y) -> (n,0,0) -> (0,0,1) or (m,0,1)   an MCS queue, whose head
//                                                            watches the word
//
// Its steps are those of Linux 6.1 on x86, for fewer than 16,384 processors.
// Departures: the word has 64 bits, and the tail names a thread, not a processor
// and an interrupt level. `pending_spin` is a time, where Linux counts 512 turns.
#include "locks/define.h"
#include "locks/mcs_queue.h"

#define LOCKED UINT64_C(1) // the lowest byte
#define PENDING_BYTE 1
#define PENDING BIT(8 * PENDING_BYTE)
#define TAIL_BYTE 4 // and the three above it
#define TAIL_BYTES 4

struct lock {
    OWN_LINE word_t word;
    OWN_LINE struct mcs_node **nodes; // by thread
    uint64_t pending_ticks;
};

struct context {
    unsigned thread;
};

static const struct tunable tunables[] = {
    {"pending_spin", TUNABLE_TIME, 1000, 0, 1000000000,
     "How long an arrival waits for the pending thread to take a free lock, before it queues"},
    {0},
};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    lock->pending_ticks = setup->tunables[0];
    return (lock->nodes = lock_alloc(setup, NEAR_LOCK, setup->threads * sizeof(void *)));
}

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    me->thread = thread;
    return (lock->nodes[thread] = lock_alloc(setup, thread, sizeof(struct mcs_node)));
}

// Waits until none of these bits is set. Pairs with the store in release.
ALWAYS_INLINE uint64_t wait_for_clear(word_t *word, uint64_t mask, struct waiter *self)
{
    uint64_t seen = word_load(word, ACQUIRE);
    while (seen & mask)
        seen =
            wait_toward(self, word, seen, mask, 0, seen & mask & PENDING && seen & LOCKED ? 2 : 1);
    return seen;
}

// False if another thread has begun to wait meanwhile.
static bool take_as_pending(word_t *word, struct waiter *self)
{
    if (word_set_bit(word, 8 * PENDING_BYTE, ACQUIRE))
        return false;
    // Pairs with the store in release.
    uint64_t seen = word_load(word, ACQUIRE);
    if (unlikely(seen >> 8 * TAIL_BYTE)) {
        // The head of the queue may have seen our bit, and waits for it to go.
        word_store_part(word, PENDING_BYTE, 1, 0, RELAXED);
        wake(self, word);
        return false;
    }
    if (seen & LOCKED)
        wait_for_clear(word, LOCKED, self);
    // One store clears the pending byte and sets the locked one.
    word_store_part(word, 0, 2, LOCKED, RELAXED);
    return true;
}

static void take_in_queue(struct lock *lock, unsigned thread, struct waiter *self)
{
    word_t *word = &lock->word;
    struct mcs_node *node = lock->nodes[thread];
    word_store(&node->next, 0, RELAXED);
    // The node may have been cold, and the lock may have come free meanwhile.
    if (!word_load(word, RELAXED) && !word_cas(word, 0, LOCKED, ACQUIRE))
        return;
    // Releases our empty node to our successor, and acquires our predecessor's.
    uint64_t tail = thread + 1, ahead = word_swap_part(word, TAIL_BYTE, TAIL_BYTES, tail, ACQ_REL);
    struct mcs_node *next = NULL;
    if (ahead) {
        mcs_wait(lock->nodes[ahead - 1], node, self);
        // Its line can come while we wait for the lock.
        if ((next = mcs_next(node)))
            word_prefetch_to_write(&next->grant);
    }

    uint64_t seen = wait_for_clear(word, LOCKED | PENDING, self);
    if (seen >> 8 * TAIL_BYTE == tail && word_cas(word, seen, LOCKED, RELAXED) == seen)
        return;
    // While there is a tail, nobody but the head sets the locked byte. Whoever
    // spoilt the exchange by the pending bit is about to queue too.
    word_store_byte(word, LOCKED, RELAXED);
    if (!next)
        next = (struct mcs_node *)wait_briefly(self, &node->next, 0);
    mcs_grant(next, MCS_GRANTED, self);
}

static OUT_OF_LINE void contend(struct lock *lock, uint64_t seen, unsigned thread,
                                struct waiter *self)
{
    if (seen == PENDING)
        seen = wait_at_most(self, &lock->word, PENDING, lock->pending_ticks);
    if (seen & ~LOCKED || !take_as_pending(&lock->word, self))
        take_in_queue(lock, thread, self);
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    // Pairs with the store in release.
    uint64_t seen = word_cas(&lock->word, 0, LOCKED, ACQUIRE);
    if (unlikely(seen))
        contend(lock, seen, me->thread, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    word_store_byte(&lock->word, 0, RELEASE);
    wake(self, &lock->word);
}

DEFINE_LOCK(.name = "qspinlock", .help = "Linux's queued spin lock", .tunables = tunables,
            .init = init, .join = join);
