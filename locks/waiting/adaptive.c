// Picks, for each wait, the deepest way of waiting that is cheap enough.
//
// A waiter that is slow to come back delays everyone behind it, once for each
// hand-over. So a way's cost is set against the time for which the lock is held,
// not against the wait: in a long queue of short sections the wait is long, and
// sleeping would still halve the throughput. The wait only has to be long
// enough for the way to pay at all.
#include "locks/waiting/mwait.h"

// A wait must be expected to last this many times a way's cost.
#define PAYS_AFTER_COSTS 4

static uint64_t expected_wait(const struct waiter *self, uint64_t place)
{
    // The holder is half done, on average.
    return place ? place * self->hold_ticks - self->hold_ticks / 2 : self->wait_ticks;
}

// The ways are in the order of what they save, and the first is to spin.
static unsigned choose(const struct waiter *self, uint64_t place, uint64_t waited)
{
    const struct wait_setup *setup = self->setup;
    uint64_t tolerated = self->hold_ticks * setup->tunables[0] / 100;
    // A wait that has outlasted its forecast is likely to last as long again.
    uint64_t expected = MAX(expected_wait(self, place), waited);
    unsigned way = setup->way_count - 1;
    while (way && (setup->ways[way].cost_ticks > tolerated ||
                   setup->ways[way].cost_ticks * PAYS_AFTER_COSTS > expected))
        way--;
    return way;
}

static void wait_adaptively(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    uint64_t now = cpu_tsc(), waited = now - self->began;
    unsigned chosen = choose(self, place, waited);
    self->way = MAX(self->way, chosen);
    const struct wait_way *way = &self->setup->ways[self->way];
    if (way->kind == WAY_SLEEP) {
        sleep_on_word(self->setup, way->sleep, word, seen);
        return;
    }
    if (way->kind == WAY_SLOW)
        wait_enter_state(self);
    cpu_spin_until(word, seen, RELAX_PAUSE, now + MAX(waited, self->hold_ticks));
}

static const struct tunable tunables[] = {
    {"tolerance", TUNABLE_COUNT, 5, 0, 1000,
     "The delay that a hand-over may suffer, in percent of the time for which the lock is held"},
    {0},
};

static const struct wait_policy adaptive_policy = {
    .name = "adaptive",
    .help = "Spin, take the waiting state or sleep in a C-state, by the costs measured here",
    .tunables = tunables,
    .relax = RELAX_PAUSE,
    .timed = true,
    .adapts = true,
    .wait = wait_adaptively,
};

REGISTER(waits, adaptive_policy);
