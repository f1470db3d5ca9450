// Sleeping in a C-state until the word's line is written.
#include "drivers/cpu/cstate.h"
#include "locks/wait.h"
#include "locks/waiting/sleepers.h"

static void wait_in_cstate(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    (void)place;
    const struct wait_setup *setup = self->setup;
    if (setup->sleep_needs_ipi) {
        struct sleeper sleeper = {.word = word, .cpu = cpu_index()};
        if (sleeper_enlist(setup->sleepers, &sleeper, seen)) {
            cpu_sleep_in(setup->sleep, &sleeper.listed, 1);
            sleeper_delist(setup->sleepers, &sleeper);
        }
        return;
    }
    if (sleep_features.flush_before_monitor)
        cpu_flush_line(word);
    // A store just before MONITOR would be missed, so look once more after it.
    cpu_monitor(word);
    if (word_load(word, RELAXED) == seen)
        cpu_mwait(setup->sleep.argument, setup->mwait_extensions);
}

static void wake_by_ipi(const struct wait_setup *setup, const word_t *word)
{
    sleepers_wake(setup->sleepers, word, ~0U);
}

static const struct wait_policy mwait_policy = {
    .name = "mwait",
    .help = "Sleep in `cstate`: by MONITOR and MWAIT, or by its I/O port until an IPI",
    .relax = RELAX_PAUSE,
    .takes_cstate = true,
    .wait = wait_in_cstate,
    .wake = wake_by_ipi,
};

REGISTER(waits, mwait_policy);
