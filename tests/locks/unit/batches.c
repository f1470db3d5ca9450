// Which waits make the loop read the clock. It must after a long one, or a window runs over. After
// each short one, it would slow down one lock or policy and not another.
// Tests: locks/loop.c locks/wait.c locks/waiting/park.c
#include "locks/loop.h"
#include "locks/waiting/sleepers.h"
#include "tests/support/check.h"

struct machine machine = {.tsc_hz = 1000000000};
static bool word_stays; // so that a thread parks

bool sleeper_park(struct sleepers *table, const word_t *word, uint64_t seen)
{
    (void)table, (void)word, (void)seen;
    return word_stays;
}

void sleepers_wake(struct sleepers *table, const word_t *word, unsigned most)
{
    (void)table, (void)word, (void)most;
}

void thread_set_state(enum state_layer layer, const struct state_switch *const *by_cpu)
{
    (void)layer, (void)by_cpu;
}

void thread_yield(void)
{
}

struct cycle_counts frequency_read(void)
{
    return (struct cycle_counts){0};
}

static struct worker worker = {.waits_stay_short = true};
static struct waiter *const self = &worker.waiter;
static const word_t word;

static void start(const struct wait_setup *setup)
{
    waiter_init(self, setup);
    worker_start(&worker, UINT64_MAX);
}

static void end_batch(bool was_short)
{
    worker.check_ticks = was_short ? UINT64_MAX : 0;
    CHECK(worker_continues(&worker, 100));
}

static void wait_a_turn(void)
{
    wait_once(self, &word, 0, PLACE_UNKNOWN);
}

static void try_to_block(void)
{
    block(self, &word, 0);
}

static unsigned until_the_batch_ends(void (*wait)(void))
{
    unsigned waits = 0;
    for (; self->batch && waits < 100000; waits++)
        wait();
    return waits;
}

static void check_spinning(void)
{
    static const struct wait_policy spinning = {.busy = true};
    static const struct wait_setup setup = {.policy = &spinning};
    start(&setup);
    CHECK(until_the_batch_ends(wait_a_turn) == TURNS_IN_A_LONG_WAIT);

    // A mutex's thread that comes too late to park has not waited.
    word_stays = false;
    end_batch(true);
    CHECK(until_the_batch_ends(try_to_block) == TURNS_IN_A_LONG_WAIT);
    word_stays = true;
    end_batch(true);
    CHECK(until_the_batch_ends(try_to_block) == 1);

    end_batch(true);
    back_off(self, 1000);
    CHECK(self->batch);
    back_off(self, 100000);
    CHECK(!self->batch);
}

static void check_policy(const struct wait_policy *parking)
{
    static struct wait_setup setup;
    setup.policy = parking;
    start(&setup);
    word_stays = false;
    const unsigned calls[] = {1, 2, 4, 8, 16, 32, 32};
    for (unsigned batch = 0; batch < ARRAY_SIZE(calls); batch++) {
        CHECK(until_the_batch_ends(wait_a_turn) == calls[batch]);
        end_batch(true);
    }

    word_stays = true;
    CHECK(until_the_batch_ends(wait_a_turn) == 1);

    // After a slow batch, or one without waits, nothing says that the next wait is short.
    word_stays = false;
    end_batch(false);
    CHECK(until_the_batch_ends(wait_a_turn) == 1);
    end_batch(true);
    end_batch(true);
    CHECK(until_the_batch_ends(wait_a_turn) == 1);
}

int main(void)
{
    check_spinning();
    for (size_t index = 0; index < LIST_SIZE(waits); index++)
        if (!LIST_AT(waits, index)->timed)
            check_policy(LIST_AT(waits, index));
    return 0;
}
