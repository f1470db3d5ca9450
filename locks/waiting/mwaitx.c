// AMD's unprivileged monitor.
#include "drivers/cpu/cstate.h"
#include "locks/wait.h"

#define STAY_SHALLOW 0xF0

static const char *unusable(void)
{
    if (!sleep_features.mwaitx)
        return "this processor has no MONITORX and MWAITX";
    return sleep_features.store_may_not_wake ? "here a store may not end an MWAITX" : NULL;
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
