// Staying ready, but letting the processor's other threads go first.
#include "locks/wait.h"
#include "platform/machine.h"

// How long a virtual platform may block before it looks for other threads again.
#define TURN_NS 1000

static void yield_once(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)place;
    give_way(self);
    cpu_spin_until(word, seen, RELAX_PAUSE, cpu_tsc() + ticks_from_ns(TURN_NS));
}

static const struct wait_policy yield_policy = {
    .name = "yield",
    .help = "Let the processor's other threads run between loads",
    .relax = RELAX_PAUSE,
    .gives_way = true,
    .wait = yield_once,
};

REGISTER(waits, yield_policy);
