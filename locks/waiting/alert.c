// The mutex of R. Fuchs, "Hardware Transactional Memory and Message Passing"
// (2014), section 8.1.1. A waiter never looks at the lock again by itself: its
// processor stays busy with other work until the releasing thread interrupts it.
#include "locks/wait.h"
#include "locks/waiting/sleepers.h"

static void await_alert(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)place;
    sleeper_await_alert(self->setup->sleepers, word, seen);
}

static const struct wait_policy alert_policy = {
    .name = "alert",
    .help = "Stay busy away from the lock until the waker's IPI runs a handler",
    .relax = RELAX_PAUSE,
    .lists_sleepers = true,
    .interrupted = true,
    .wait = await_alert,
};

REGISTER(waits, alert_policy);
