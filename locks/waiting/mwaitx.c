// AMD's unprivileged monitor.
#include "drivers/cpu/cstate.h"
#include "locks/wait.h"

#define STAY_SHALLOW 0xF0

static const char *unusable(void)
{
    return sleep_features.mwaitx ? NULL : "this processor has no MONITORX and MWAITX";
}

static void sleep_once(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)self, (void)place;
    cpu_monitorx(word);
    if (word_load(word, RELAXED) == seen)
        cpu_mwaitx(STAY_SHALLOW, 0, 0);
}

static const struct wait_policy mwaitx_policy = {
    .name = "mwaitx",
    .help = "AMD's MONITORX and MWAITX, without leaving C0",
    .relax = RELAX_PAUSE,
    .unusable = unusable,
    .wait = sleep_once,
};

REGISTER(waits, mwaitx_policy);
