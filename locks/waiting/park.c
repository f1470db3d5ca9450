// Giving up the processor until the word is written, at once or after spinning a while.
#include "locks/wait.h"
#include "locks/waiting/sleepers.h"

static void park_once(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)place;
    sleeper_park(self->setup->sleepers, word, seen);
}

static void spin_then_park(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    uint64_t deadline = self->began + self->setup->tunables[0];
    if (cpu_tsc() < deadline)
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
    {0},
};

static const struct wait_policy spin_park_policy = {
    .name = "spin-park",
    .help = "Spin with PAUSE for `park_after`, then park",
    .tunables = tunables,
    .relax = RELAX_PAUSE,
    .gives_way = true,
    .lists_sleepers = true,
    .timed = true,
    .wait = spin_then_park,
};

REGISTER(waits, park_policy);
REGISTER(waits, spin_park_policy);
