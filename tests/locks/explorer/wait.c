// locks/wait.h at its least forgiving. Under a policy that is not busy, a wait
// lasts until wake() names its word, whatever is stored there; so a missing
// wake() leaves a thread asleep for ever. Going to sleep and waking are fences,
// as they are in the table of sleepers; spinning is none.
#include "locks/wait.h"

#include "tests/locks/explorer/memory.h"
#include "tests/locks/explorer/schedule.h"
#include "tests/locks/explorer/search.h"
#include "tests/locks/explorer/store_buffer.h"

static void wait_by_policy(const struct waiter *self, const word_t *word, uint64_t seen)
{
    schedule_wait(self->setup->policy->busy ? SPINNING : SLEEPING, word, seen);
}

static void begin_wait(const struct waiter *self)
{
    schedule_step();
    if (!self->setup->policy->busy)
        buffer_drain();
}

void wait_once_by_policy(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)place;
    begin_wait(self);
    if (observe(peek(word) == seen))
        wait_by_policy(self, word, seen);
}

uint64_t wait_while_by_policy(struct waiter *self, const word_t *word, uint64_t seen,
                              uint64_t place)
{
    (void)place;
    begin_wait(self);
    while (peek(word) == seen)
        wait_by_policy(self, word, seen);
    return load_without_step(word);
}

uint64_t explored_wait_toward(struct waiter *self, const word_t *word, uint64_t seen, uint64_t mask,
                              uint64_t wanted)
{
    if ((seen & mask) == wanted)
        report("wait for bits that the word has already", true);
    do
        seen = wait_while_by_policy(self, word, seen, PLACE_UNKNOWN);
    while ((seen & mask) != wanted);
    return seen;
}

// No explored waiter claims to only spin, so this is reached through wait_briefly alone.
void cpu_spin(const word_t *word, uint64_t seen, enum relax relax)
{
    (void)relax;
    if (peek(word) != seen)
        return;
    bool another_runs = buffers_in_use();
    for (unsigned i = 0; i < thread_count; i++)
        another_runs |= i != running && threads[i].on_processor;
    if (!another_runs)
        report("brief wait for a thread that is not running", true);
    schedule_wait(SPINNING, word, seen);
}

uint64_t(wait_at_most)(struct waiter *self, const word_t *word, uint64_t seen, uint64_t ticks)
{
    (void)self;
    schedule_step();
    if (peek(word) == seen && ticks) {
        schedule_wait(TIMED, word, seen);
        if (peek(word) == seen)
            clock_ticks += ticks;
    }
    return load_without_step(word);
}

void(back_off)(struct waiter *self, uint64_t ticks)
{
    (void)self;
    log_event("delay", ticks);
    clock_ticks += ticks;
}

void(back_off_pauses)(struct waiter *self, unsigned pauses)
{
    (void)self;
    log_event("pauses", pauses);
    clock_ticks += pauses;
}

bool block(struct waiter *self, const word_t *word, uint64_t seen)
{
    (void)self;
    schedule_step();
    buffer_drain();
    bool unchanged = observe(peek(word) == seen);
    if (unchanged)
        schedule_wait(BLOCKED, word, seen);
    return unchanged;
}

// Which ones it wakes is a choice too.
static void rouse(enum stance stance, const word_t *word, unsigned most)
{
    struct thread *sleepers[THREADS_MAX];
    unsigned count = 0;
    schedule_step();
    buffer_drain();
    for (struct thread *thread = threads; thread < threads + thread_count; thread++)
        if (thread->stance == stance && thread->word == word)
            sleepers[count++] = thread;
    for (; count && most; most--) {
        unsigned chosen = most < count ? search_choose(count) : 0;
        sleepers[chosen]->stance = READY;
        sleepers[chosen] = sleepers[--count];
    }
}

void unblock(struct waiter *self, const word_t *word, unsigned most)
{
    (void)self;
    rouse(BLOCKED, word, most);
}

void wake_waiters(struct waiter *self, const word_t *word, unsigned most)
{
    (void)self;
    rouse(SLEEPING, word, most);
}

void give_way(struct waiter *self)
{
    (void)self;
    schedule_step();
}

void wait_finish(struct waiter *self)
{
    self->waiting = false;
}

enum manner waiter_manner(const struct waiter *self)
{
    return self->manner;
}
