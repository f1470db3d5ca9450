#include "locks/waiting/sleepers.h"

#include "platform/cpus.h"

static struct sleeper_bucket *bucket_of(struct sleepers *table, const word_t *word)
{
    uint64_t hash = (uintptr_t)word * UINT64_C(0x9E3779B97F4A7C15);
    return &table->buckets[hash >> (64 - SLEEPER_BUCKET_BITS)];
}

static void take_guard(struct sleeper_bucket *bucket)
{
    while (word_swap(&bucket->guard, 1, ACQUIRE))
        while (word_load(&bucket->guard, RELAXED))
            cpu_spin(&bucket->guard, 1, RELAX_PAUSE);
}

static void drop_guard(struct sleeper_bucket *bucket)
{
    word_store(&bucket->guard, 0, RELEASE);
}

static void unlink_after(struct sleeper_bucket *bucket, struct sleeper *before,
                         const struct sleeper *sleeper)
{
    *(before ? &before->next : &bucket->first) = sleeper->next;
    if (bucket->last == sleeper)
        bucket->last = before;
    word_add(&bucket->count, UINT64_MAX, RELAXED);
}

bool sleeper_enlist(struct sleepers *table, struct sleeper *sleeper, uint64_t seen)
{
    struct sleeper_bucket *bucket = bucket_of(table, sleeper->word);
    take_guard(bucket);
    // Pairs with the fence in sleepers_wake: either the waker sees this count,
    // or we see its store.
    word_add(&bucket->count, 1, SEQ_CST);
    bool unchanged = word_load(sleeper->word, SEQ_CST) == seen;
    if (unchanged) {
        sleeper->next = NULL;
        word_store(&sleeper->listed, 1, RELAXED);
        *(bucket->last ? &bucket->last->next : &bucket->first) = sleeper;
        bucket->last = sleeper;
    } else {
        word_add(&bucket->count, UINT64_MAX, RELAXED);
    }
    drop_guard(bucket);
    return unchanged;
}

void sleeper_delist(struct sleepers *table, struct sleeper *sleeper)
{
    if (!word_load(&sleeper->listed, ACQUIRE))
        return;
    struct sleeper_bucket *bucket = bucket_of(table, sleeper->word);
    take_guard(bucket);
    for (struct sleeper *before = NULL, *at = bucket->first; at; before = at, at = at->next) {
        if (at == sleeper) {
            unlink_after(bucket, before, sleeper);
            break;
        }
    }
    drop_guard(bucket);
}

void sleepers_wake(struct sleepers *table, const word_t *word, unsigned most)
{
    struct sleeper_bucket *bucket = bucket_of(table, word);
    memory_fence();
    if (!word_load(&bucket->count, RELAXED))
        return;
    take_guard(bucket);
    for (struct sleeper *before = NULL, *at = bucket->first, *next; at && most; at = next) {
        next = at->next;
        if (at->word != word) {
            before = at;
            continue;
        }
        unlink_after(bucket, before, at);
        // Once it is told, the sleeper may be gone, and its stack with it.
        unsigned cpu = at->cpu;
        word_store(&at->listed, 0, RELEASE);
        cpu_wake(cpu);
        most--;
    }
    drop_guard(bucket);
}
