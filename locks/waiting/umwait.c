// Intel's unprivileged monitor.
#include "drivers/cpu/cstate.h"
#include "locks/wait.h"

static const char *unusable(void)
{
    return sleep_features.umwait ? NULL : "this processor has no UMONITOR and UMWAIT";
}

static void sleep_once(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)place;
    cpu_umonitor(word);
    // The operand is 0 for C0.2 and 1 for C0.1.
    if (word_load(word, RELAXED) == seen)
        cpu_umwait(2 - self->setup->tunables[0], UINT64_MAX);
}

static const struct tunable tunables[] = {
    {"umwait_state", TUNABLE_COUNT, 2, 1, 2, "1 for C0.1, or 2 for the deeper C0.2"},
    {0},
};

static const struct wait_policy umwait_policy = {
    .name = "umwait",
    .help = "Intel's UMONITOR and UMWAIT, in C0.1 or C0.2",
    .tunables = tunables,
    .relax = RELAX_PAUSE,
    .unusable = unusable,
    .wait = sleep_once,
};

REGISTER(waits, umwait_policy);
