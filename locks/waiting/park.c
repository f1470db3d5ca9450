// Giving up the processor until the word is written, at once or after spinning a while.
#include "locks/wait.h"

static void park_once(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)place;
    wait_parked(self, word, seen);
}

enum { PARK_AFTER, PARK_TRIES };

static void spin_then_park(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    const uint64_t *limits = self->setup->tunables;
    uint64_t deadline = self->began + limits[PARK_AFTER];
    if (self->turns < limits[PARK_TRIES])
        back_off_pauses(self, 1);
    else if (!limits[PARK_TRIES] && cpu_tsc() < deadline)
        cpu_spin_until(word, seen, RELAX_PAUSE, deadline);
    else
        park_once(self, word, seen, place);
}

static const struct wait_policy park_policy = {
    .name = "park",
    .help = "Give up the processor until woken; an idle one sleeps in `idle_cstate`",
    .relax = RELAX_PAUSE,
    .gives_way = true,
    .lists_sleepers = true,
    .wait = park_once,
};

static const struct tunable tunables[] = {
    {"park_after", TUNABLE_TIME, 10000, 0, 1000000000, "How long to spin before parking"},
    {"park_tries", TUNABLE_COUNT, 0, 0, 1000000000,
     "If not 0, park after so many tries, each a PAUSE and a load, and not after `park_after`"},
    {0},
};

static const struct wait_policy spin_park_policy = {
    .name = "spin-park",
    .help = "Spin with PAUSE for `park_after` or `park_tries`, then park",
    .tunables = tunables,
    .relax = RELAX_PAUSE,
    .gives_way = true,
    .lists_sleepers = true,
    .timed = true,
    .wait = spin_then_park,
};

REGISTER(waits, park_policy);
REGISTER(waits, spin_park_policy);
