// Sleeping in a C-state until the word's line is written.
#include "locks/waiting/mwait.h"

#include "drivers/cpu/cstate.h"
#include "locks/waiting/sleepers.h"

void mwait_on_word(struct idle_method method, const word_t *word, uint64_t seen)
{
    if (sleep_features.flush_before_monitor)
        cpu_flush_line(word);
    // A store just before MONITOR would be missed, so look once more after it.
    cpu_monitor(word);
    if (word_load(word, RELAXED) == seen)
        cpu_mwait(method.argument, method.extensions);
}

void sleep_on_word(const struct wait_setup *setup, struct idle_method method, const word_t *word,
                   uint64_t seen)
{
    if (setup->sleep_needs_ipi)
        sleeper_sleep_in(setup->sleepers, method, word, seen);
    else
        mwait_on_word(method, word, seen);
}

static void sleep_once(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)place;
    sleep_on_word(self->setup, self->setup->sleep, word, seen);
}

static const struct wait_policy mwait_policy = {
    .name = "mwait",
    .help = "Sleep in `cstate`: by MONITOR and MWAIT, or by its I/O port until an IPI",
    .relax = RELAX_PAUSE,
    .takes_cstate = true,
    .wait = sleep_once,
};

REGISTER(waits, mwait_policy);
