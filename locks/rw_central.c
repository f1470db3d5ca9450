// The simple reader-preference lock of J. Mellor-Crummey and M. Scott, "Scalable
// Reader-Writer Synchronization for Shared-Memory Multiprocessors", 1991. One word
// counts the readers and flags the writer. A stream of readers starves writers.
//
// Departure: a writer reads until the word is clear before it tries again,
// instead of backing off.
#include "locks/define.h"

#define WRITER UINT64_C(1)
#define READER UINT64_C(2)

struct lock {
    OWN_LINE word_t word;
};

struct context {
    char unused;
};

ALWAYS_INLINE void contend(word_t *word, uint64_t seen, struct waiter *self)
{
    do {
        while (seen)
            seen = wait_toward(self, word, seen, WHOLE_WORD, 0, PLACE_UNKNOWN);
    } while ((seen = word_cas(word, 0, WRITER, ACQUIRE)));
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    // Pairs with the adds in both releases.
    uint64_t seen = word_cas(&lock->word, 0, WRITER, ACQUIRE);
    if (unlikely(seen))
        contend(&lock->word, seen, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    word_add(&lock->word, -WRITER, RELEASE);
    wake(self, &lock->word);
}

ALWAYS_INLINE void read_acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    // Pairs with the add in release.
    uint64_t seen = word_add(&lock->word, READER, ACQUIRE) + READER;
    while (unlikely(seen & WRITER))
        seen = wait_toward(self, &lock->word, seen, WRITER, 0, 1);
}

ALWAYS_INLINE void read_release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    if (word_add(&lock->word, -READER, RELEASE) == READER)
        wake(self, &lock->word);
}

DEFINE_READER_WRITER_LOCK(.name = "rw-central",
                          .help = "Reader-writer lock in one word, which prefers readers",
                          .roams = true);
