// The loop for empty sections, around a lock that plays other threads' sections and long waits at
// random. Its counts are set against ones that are kept step by step.
#include "locks/loop.h"
#include "tests/support/check.h"

#define BATCHES 2000

static struct protected_data data;
static struct worker worker = {.data = &data, .runs = {.start = NO_RUN}, .run_end = NO_RUN};
static uint64_t seed = 1, batches, batch, in_batch, ended_early;
static uint64_t runs, run, longest;
static bool waited_long;

static void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock, (void)me;
    CHECK(!waited_long);
    uint64_t others = random_below(&seed, 8) ? 0 : 1 + random_below(&seed, 3);
    data.count += others;
    if (others || !runs)
        runs++, run = 0;
    run++;
    longest = MAX(longest, run);
    in_batch++;
    waited_long = others == 3;
    if (waited_long)
        self->batch = 0;
}

static void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock, (void)me, (void)self;
}

bool worker_continues(struct worker *same, uint64_t ops)
{
    CHECK(ops == in_batch);
    CHECK(waited_long ? ops <= batch : ops == batch);
    ended_early += ops < batch;
    waited_long = false;
    in_batch = 0;
    same->waiter.batch = batch = 1 + random_below(&seed, 20);
    return ++batches < BATCHES;
}

int main(void)
{
    static const struct lock_steps steps = {.acquire = acquire, .release = release};
    data.count = UINT64_MAX - 1000;
    worker.waiter.batch = batch = 1;
    increment_repeatedly(&worker, NULL, &steps);
    CHECK(ended_early > BATCHES / 10);
    CHECK(worker.run_end == data.count);
    CHECK(worker.runs.begun == runs);
    CHECK(runs_longest(&worker.runs, worker.run_end) == longest);
    return 0;
}
