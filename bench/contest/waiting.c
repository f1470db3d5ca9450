#include "bench/contest/waiting.h"

#include <stdio.h>
#include <string.h>

#include "bench/base/scan.h"
#include "bench/base/sort.h"
#include "bench/contest/choices.h"
#include "bench/controls/controls.h"
#include "bench/work.h"
#include "drivers/cpu/cstate.h"
#include "locks/waiting/mwait.h"
#include "locks/waiting/sleepers.h"
#include "platform/machine.h"

#define MWAIT_ECX_INTERRUPT_BREAK 1

#define SAMPLES 9
// Long enough for a core to reach a deep state, and for a P-state to come back.
#define SAMPLE_US 1000

bool waiting_set_up(struct wait_setup *setup, const struct wait_policy *policy, struct trial *trial)
{
    *setup = (struct wait_setup){
        .policy = policy,
        .sleep_needs_ipi = policy->adapts && sleep_features.store_may_not_wake,
    };
    if (policy->unusable && policy->unusable())
        return trial_skip(trial, "%s", policy->unusable());
    if (policy->takes_cstate) {
        if (!controls_cstate(trial, trial_value(trial, "cstate"), &setup->sleep))
            return false;
        setup->sleep_needs_ipi =
            setup->sleep.kind != IDLE_MWAIT || sleep_features.store_may_not_wake;
    }
    return (setup->sleepers = trial_alloc(trial, ANY_NODE, sizeof(struct sleepers)));
}

// Where the lock does its own waiting, `wait` does not apply.
static const struct wait_policy *policy_of(const struct trial *trial)
{
    if (trial_value(trial, "wait"))
        return chosen_policy(trial);
    size_t index = 0;
    while (strcmp(policy_name(index), "pause") != 0)
        index++;
    return LIST_AT(waits, index);
}

bool waiting_choose(struct wait_setup *setup, struct trial *trial)
{
    if (!waiting_set_up(setup, policy_of(trial), trial))
        return false;
    setup->patience_ticks = ticks_from_ns(trial_number(trial, "wait_after"));
    read_tunables(trial, setup->policy->tunables, setup->tunables);
    if (trial_is(trial, "interrupt_break", "on")) {
        if (setup->sleep.kind != IDLE_MWAIT)
            return trial_skip(trial, "interrupt_break is for MWAIT, which does not enter cstate=%s",
                              trial_value(trial, "cstate")->text);
        if (!sleep_features.mwait_interrupt_break)
            return trial_skip(trial, "this processor's MWAIT has no interrupt-break option");
        setup->sleep.extensions = MWAIT_ECX_INTERRUPT_BREAK;
    }
    return true;
}

void waiting_linger(struct waiter self, bool blocks, const word_t *word, uint64_t seen, bool last)
{
    if (last && blocks)
        unblock(&self, word, WAKE_ALL);
    else if (last)
        wake(&self, word);
    else if (blocks)
        while (word_load(word, ACQUIRE) == seen)
            block(&self, word, seen);
    else
        wait_while(&self, word, seen, PLACE_UNKNOWN);
    wait_over(&self);
}

const struct state_switch *const *window_states(struct window *window,
                                                const struct state_switch *(*switch_of)(unsigned))
{
    if (!switch_of(window->cpus[0]))
        return NULL;
    const struct state_switch **table =
        trial_alloc(window->trial, ANY_NODE, machine.cpu_count * sizeof(void *));
    for (unsigned i = 0; table && i < window->cpu_count; i++)
        table[window->cpus[i]] = switch_of(window->cpus[i]);
    return table;
}

// One processor calls another, which waits in the way under test, then does a
// fixed piece of work and answers. The caller times that.
struct calls {
    OWN_LINE word_t made;
    OWN_LINE word_t answered;
    OWN_LINE struct wait_setup *setup;
    unsigned caller;
    double ticks[WAYS_MAX][SAMPLES];
};

static void call(struct calls *calls, uint64_t number, double *ticks)
{
    cpu_delay(ticks_from_us(SAMPLE_US), RELAX_PAUSE);
    uint64_t start = cpu_tsc();
    word_store(&calls->made, number + 1, RELEASE);
    if (calls->setup->sleep_needs_ipi)
        sleepers_wake(calls->setup->sleepers, &calls->made, WAKE_ALL);
    while (word_load(&calls->answered, ACQUIRE) == number)
        cpu_spin(&calls->answered, number, RELAX_PAUSE);
    *ticks = (double)(cpu_tsc() - start);
}

static void answer(struct calls *calls, uint64_t number, const struct wait_way *way)
{
    if (way->kind == WAY_SLOW)
        thread_set_state(STATE_OF_PHASE, calls->setup->state);
    while (word_load(&calls->made, ACQUIRE) == number) {
        if (way->kind == WAY_SLEEP)
            sleep_on_word(calls->setup, way->sleep, &calls->made, number);
        else
            cpu_spin(&calls->made, number, RELAX_PAUSE);
    }
    if (way->kind == WAY_SLOW)
        thread_set_state(STATE_OF_PHASE, NULL);
    cpu_work(0, work_cycles(SAMPLE_US * UINT64_C(1000)));
    word_store(&calls->answered, number + 1, RELEASE);
}

static void time_ways(void *argument)
{
    struct calls *calls = argument;
    uint64_t number = 0;
    for (unsigned sample = 0; sample < SAMPLES; sample++) {
        for (unsigned way = 0; way < calls->setup->way_count; way++, number++) {
            if (cpu_index() == calls->caller)
                call(calls, number, &calls->ticks[way][sample]);
            else
                answer(calls, number, &calls->setup->ways[way]);
        }
    }
}

bool waiting_measure_ways(struct wait_setup *setup, struct window *window)
{
    setup->ways[setup->way_count++] = (struct wait_way){.kind = WAY_SPIN};
    if (window->cpu_count < 2)
        return true;
    if (setup->state)
        setup->ways[setup->way_count++] = (struct wait_way){.kind = WAY_SLOW};
    for (unsigned i = 0; i < cstates.count && setup->way_count < WAYS_MAX; i++)
        if (cstates.list[i].method.kind == IDLE_MWAIT)
            setup->ways[setup->way_count++] = (struct wait_way){WAY_SLEEP, cstates.list[i].method};
    if (setup->way_count == 1)
        return true;

    struct calls calls = {.setup = setup, .caller = window->cpus[0]};
    uint64_t expected_us = (uint64_t)setup->way_count * SAMPLES * SAMPLE_US * 32;
    if (!trial_run_on(window->trial, window->cpus, 2, time_ways, &calls, expected_us))
        return false;
    double spinning = median(calls.ticks[0], SAMPLES);
    for (unsigned way = 1; way < setup->way_count; way++) {
        double cost = median(calls.ticks[way], SAMPLES) - spinning;
        setup->ways[way].cost_ticks = (uint64_t)MAX(cost, 1);
    }
    return true;
}

void waiting_report_ways(const struct wait_setup *setup, const uint64_t *waits_by_way,
                         struct trial *trial)
{
    uint64_t waits = 0;
    for (unsigned i = 0; i < setup->way_count; i++)
        waits += waits_by_way[i];
    char text[256] = "";
    size_t used = 0;
    for (unsigned i = 0; waits && i < setup->way_count && used < sizeof text; i++) {
        const struct wait_way *way = &setup->ways[i];
        char name[16];
        if (way->kind == WAY_SLEEP)
            snprintf(name, sizeof name, "0x%02x", way->sleep.argument);
        else
            snprintf(name, sizeof name, "%s", way->kind == WAY_SLOW ? "slow" : "spin");
        uint64_t cost_ns = (uint64_t)(seconds_from_ticks(way->cost_ticks) * 1e8 + 0.5) * 10;
        used += snprintf(text + used, sizeof text - used, "%s%s (%s) %u%%", i ? ", " : "", name,
                         duration_text(cost_ns).text,
                         (unsigned)((100 * waits_by_way[i] + waits / 2) / waits));
    }
    if (waits)
        trial_set_text(trial, "wait_ways", "%s", text);
}
