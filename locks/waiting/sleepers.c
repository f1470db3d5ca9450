#include "locks/waiting/sleepers.h"

#include "platform/alert_ipi.h"
#include "platform/thread.h"

// Under an operating system the guard's holder can be preempted by its waiter.
#define SPINS_BEFORE_YIELDING 2000

// It lies on the sleeping thread's stack.
struct sleeper {
    struct sleeper *next;
    const word_t *word;
    struct thread *thread; // NULL if the whole processor sleeps
    unsigned cpu;
    bool wants_alert;
    word_t asleep;
};

static struct sleeper_bucket *bucket_of(struct sleepers *table, const word_t *word)
{
    uint64_t hash = (uintptr_t)word * UINT64_C(0x9E3779B97F4A7C15);
    return &table->buckets[hash >> (64 - SLEEPER_BUCKET_BITS)];
}

static void take_guard(struct sleeper_bucket *bucket)
{
    preemption_off();
    while (word_swap(&bucket->guard, 1, ACQUIRE)) {
        for (unsigned spins = 1; word_load(&bucket->guard, RELAXED); spins++) {
            cpu_spin(&bucket->guard, 1, RELAX_PAUSE);
            if (!threads_are_ours && spins > SPINS_BEFORE_YIELDING)
                thread_yield();
        }
    }
}

static void drop_guard(struct sleeper_bucket *bucket)
{
    word_store(&bucket->guard, 0, RELEASE);
    preemption_on();
}

// Lists the sleeper, unless its word has already left `seen`.
static bool enlist(struct sleepers *table, struct sleeper *sleeper, uint64_t seen)
{
    struct sleeper_bucket *bucket = bucket_of(table, sleeper->word);
    take_guard(bucket);
    // Pairs with the fence in sleepers_wake: either the waker sees this count,
    // or we see its store.
    word_add(&bucket->count, 1, SEQ_CST);
    bool unchanged = word_load(sleeper->word, SEQ_CST) == seen;
    if (unchanged) {
        *(bucket->last ? &bucket->last->next : &bucket->first) = sleeper;
        bucket->last = sleeper;
    } else {
        word_add(&bucket->count, UINT64_MAX, RELAXED);
    }
    drop_guard(bucket);
    return unchanged;
}

bool sleeper_park(struct sleepers *table, const word_t *word, uint64_t seen)
{
    struct sleeper sleeper = {.word = word, .thread = thread_self(), .asleep = {true}};
    if (!enlist(table, &sleeper, seen))
        return false;
    while (word_load(&sleeper.asleep, ACQUIRE))
        thread_park();
    return true;
}

void sleeper_sleep_in(struct sleepers *table, struct idle_method method, const word_t *word,
                      uint64_t seen)
{
    struct sleeper sleeper = {.word = word, .cpu = cpu_index(), .asleep = {true}};
    if (enlist(table, &sleeper, seen))
        cpu_sleep_in(method, &sleeper.asleep, true);
}

void sleeper_await_alert(struct sleepers *table, const word_t *word, uint64_t seen)
{
    struct sleeper sleeper = {
        .word = word, .cpu = cpu_index(), .wants_alert = true, .asleep = {true}};
    const word_t *taken = cpu_alerts_taken();
    if (!enlist(table, &sleeper, seen))
        return;
    // An alert may be meant for another thread of this processor, or for an earlier wait.
    for (uint64_t count; count = word_load(taken, ACQUIRE), word_load(&sleeper.asleep, ACQUIRE);)
        while (word_load(taken, RELAXED) == count)
            cpu_spin(taken, count, RELAX_NONE);
}

// Takes the word's sleepers off the list, and returns them in a list of their own.
static struct sleeper *take_sleepers(struct sleeper_bucket *bucket, const word_t *word,
                                     unsigned most)
{
    struct sleeper *taken = NULL, **taken_end = &taken, *before = NULL;
    uint64_t count = 0;
    take_guard(bucket);
    for (struct sleeper **link = &bucket->first, *at; (at = *link) && count < most;) {
        if (at->word != word) {
            before = at;
            link = &at->next;
            continue;
        }
        *link = at->next;
        if (bucket->last == at)
            bucket->last = before;
        *taken_end = at;
        taken_end = &at->next;
        count++;
    }
    *taken_end = NULL;
    word_add(&bucket->count, -count, RELAXED);
    drop_guard(bucket);
    return taken;
}

void sleepers_wake(struct sleepers *table, const word_t *word, unsigned most)
{
    struct sleeper_bucket *bucket = bucket_of(table, word);
    memory_fence();
    if (!word_load(&bucket->count, RELAXED))
        return;
    for (struct sleeper *at = take_sleepers(bucket, word, most), *next; at; at = next) {
        // Once it is told, the sleeper may be gone from its stack.
        struct thread *thread = at->thread;
        unsigned cpu = at->cpu;
        bool wants_alert = at->wants_alert;
        next = at->next;
        word_store(&at->asleep, false, RELEASE);
        if (thread)
            thread_unpark(thread);
        else if (wants_alert)
            cpu_send_alert(cpu);
        else
            cpu_wake(cpu);
    }
}
