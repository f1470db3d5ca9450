#include "host/native/preload/rwlock.h"

#include <errno.h>

// A loop of try-locks is a wait too, and a holder may need this processor.
static int refuse(struct thread *self)
{
    if (*spinner.ready)
        offer_processor(self);
    return EBUSY;
}

// Adds `amount` to the state once it has none of the `obstacles`. Gives 0 or an errno.
ALWAYS_INLINE int enter(struct rwlock *lock, struct thread *self, uint64_t obstacles,
                        uint64_t amount, enum patience patience, struct limit limit)
{
    for (uint64_t seen = word_load(&lock->state, ACQUIRE), found;; seen = found) {
        if (likely(!(seen & obstacles))) {
            if (!amount || (found = word_cas(&lock->state, seen, seen + amount, ACQUIRE)) == seen)
                return 0;
        } else if (patience == TRIES) {
            return refuse(self);
        } else if (preload_self.waiter.manner == BY_POLICY_WITH_WAKES && !(seen & WATCHED)) {
            found = word_cas(&lock->state, seen, seen | WATCHED, ACQUIRE);
        } else if (wait_until(self, &lock->state, seen, limit)) {
            found = word_load(&lock->state, ACQUIRE);
        } else {
            return ETIMEDOUT;
        }
    }
}

// Takes `amount` off the state, after which the lock may be freed.
ALWAYS_INLINE void leave(struct rwlock *lock, uint64_t amount)
{
    uint64_t seen = word_load(&lock->state, RELAXED), next;
    for (uint64_t found;; seen = found) {
        next = seen - amount;
        if (amount != READER || !(next & READERS))
            next &= ~WATCHED;
        if ((found = word_cas(&lock->state, seen, next, RELEASE)) == seen)
            break;
    }
    if (unlikely(seen & ~next & WATCHED))
        wake(&preload_self.waiter, &lock->state);
}

// A thread may read again while it reads, so only its first time may queue behind a writer. One
// with a hold that is not listed cannot tell which time this is.
ALWAYS_INLINE int read_in_turn(struct rwlock *lock, struct thread *self, enum patience patience,
                               struct limit limit)
{
    struct readings *own = &self->readings;
    unsigned place = reading_place(self, &lock->turns);
    if (place != NOT_LISTED) {
        int error = patience == BLOCKS ? 0 : enter(lock, self, EAGER_WRITERS, 0, patience, limit);
        own->depths[place] += !error;
        return error;
    }
    if (likely(patience == BLOCKS && !own->in_word)) {
        // The program's preference comes first. Once in turn, a later writer must not keep us out.
        enter(lock, self, EAGER_WRITERS, 0, BLOCKS, NO_LIMIT);
        if (likely(reading_begin(self, &lock->turns)))
            return enter(lock, self, WRITER, 0, BLOCKS, NO_LIMIT);
    }
    int error = enter(lock, self, WRITER | EAGER_WRITERS, READER, patience, limit);
    own->in_word += !error;
    self->counts[COUNT_BYPASSES] += !error;
    return error;
}

// For a writer that does not hold the chosen lock.
static int write_out_of_turn(struct rwlock *lock, struct thread *self, enum patience patience,
                             struct limit limit)
{
    for (;;) {
        const word_t *reader = reading_find(&lock->turns);
        if (!reader) {
            int error = enter(lock, self, WRITER | READERS, WRITER, patience, limit);
            if (error || !(reader = reading_find(&lock->turns)))
                return error;
            leave(lock, WRITER);
        }
        if (patience == TRIES)
            return refuse(self);
        if (!wait_a_moment(self, reader, (uintptr_t)&lock->turns, limit))
            return ETIMEDOUT;
    }
}

ALWAYS_INLINE int check(const struct rwlock *lock, const struct thread *self,
                        enum patience patience, struct limit limit)
{
    if (patience == TIMED && !(clock_is_valid(limit.clock) && limit_is_valid(limit)))
        return EINVAL;
    if (unlikely(LOAD(lock->writer) == (uint32_t)self->id))
        return patience == TRIES ? EBUSY : EDEADLK;
    return 0;
}

int rwlock_read(struct rwlock *lock, enum patience patience, struct limit limit)
{
    struct thread *self = this_thread();
    int error = check(lock, self, patience, limit);
    if (error)
        return error;
    error = readers_take_turns()
                ? read_in_turn(lock, self, patience, limit)
                : enter(lock, self, WRITER | EAGER_WRITERS, READER, patience, limit);
    if (unlikely(spinner.waited))
        waiting_over(self);
    self->counts[COUNT_READS] += !error;
    return error;
}

int rwlock_write(struct rwlock *lock, enum patience patience, struct limit limit, const void *site)
{
    struct thread *self = this_thread();
    int error = check(lock, self, patience, limit);
    if (error)
        return error;
    uint64_t eager =
        lock->preference == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP && patience != TRIES
            ? EAGER_WRITER
            : 0;
    if (eager)
        word_add(&lock->state, eager, RELAXED);
    if (patience == BLOCKS) {
        mutex_lock(&lock->turns, site);
        enter(lock, self, WRITER | READERS, (WRITER | IN_TURN) - eager, BLOCKS, NO_LIMIT);
    } else {
        error = write_out_of_turn(lock, self, patience, limit);
        self->counts[COUNT_BYPASSES] += !error;
        if (eager)
            leave(lock, eager);
    }
    if (!error)
        STORE(lock->writer, self->id);
    if (spinner.waited)
        waiting_over(self);
    return error;
}

int rwlock_finish_reading(struct rwlock *lock, struct thread *self, const void *venue)
{
    if (LOAD(lock->turns.venue) != venue) {
        reading_end(self, 0);
        return rwlock_read(lock, BLOCKS, NO_LIMIT);
    }
    reading_count(self);
    enter(lock, self, WRITER, 0, BLOCKS, NO_LIMIT);
    waiting_over(self);
    self->counts[COUNT_READS]++;
    return 0;
}

int rwlock_unlock(struct rwlock *lock)
{
    struct thread *self = this_thread();
    unsigned place = reading_place(self, &lock->turns);
    if (place != NOT_LISTED) {
        reading_end(self, place);
        return 0;
    }
    uint64_t state = word_load(&lock->state, RELAXED);
    // The chosen lock goes first, since the word's release may be followed by a destroy.
    if (state & WRITER) {
        STORE(lock->writer, 0);
        if (state & IN_TURN)
            mutex_unlock(&lock->turns);
        leave(lock, state & (WRITER | IN_TURN));
    } else if (state & READERS) {
        self->readings.in_word -= self->readings.in_word > 0;
        leave(lock, READER);
    } else if (reading_find(&lock->turns)) {
        panic("a thread ended another's read of a reader-writer lock, which %s cannot follow",
              library.lock->name);
    }
    return 0;
}

// The child's locks are new and know of no reader, so what this thread reads moves to the words.
void rwlocks_after_fork(void)
{
    for (struct readings *own = current ? &current->readings : NULL; own && own->top;) {
        unsigned place = --own->top;
        uintptr_t turns = word_swap(&own->turns[place], 0, RELAXED);
        if (turns) {
            struct rwlock *lock = (struct rwlock *)(turns - offsetof(struct rwlock, turns));
            word_add(&lock->state, own->depths[place] * READER, RELAXED);
            own->in_word += own->depths[place];
        }
    }
}
