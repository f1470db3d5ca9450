#include "bench/controls/expectation.h"

#include <stdio.h>

#include "bench/base/scan.h"
#include "bench/controls/controls.h"
#include "drivers/cpu/duty.h"
#include "drivers/cpu/quirks.h"
#include "drivers/cpu/topology.h"
#include "platform/machine.h"

struct range {
    double low_mhz, high_mhz;
    bool asked;
};

static const struct range empty = {.low_mhz = NO_LIMIT_MHZ};

static const struct window *judged;
static bool window_flagged; // one worker stands for all in the reason
static struct expectation (*expectations)[PHASE_COUNT];

bool expectations_start(struct window *window)
{
    judged = window;
    window_flagged = false;
    expectations = trial_alloc(window->trial, ANY_NODE, machine.cpu_count * sizeof *expectations);
    for (unsigned cpu = 0; expectations && cpu < machine.cpu_count; cpu++)
        for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
            expectations[cpu][phase] = (struct expectation){.high_mhz = NO_LIMIT_MHZ, .duty = 1};
    return expectations;
}

struct expectation *expectation_of(unsigned cpu, enum phase phase)
{
    return &expectations[cpu][phase];
}

void expectation_ask(const struct trial *trial, unsigned cpu, enum phase phase,
                     const struct pstate_request *request)
{
    struct expectation *expected = &expectations[cpu][phase];
    expected->asks_clock = true;
    expected->low_mhz = request->low_mhz;
    expected->high_mhz = request->high_mhz;
    if (expected->high_mhz == NO_LIMIT_MHZ && trial_is(trial, "turbo", "off") &&
        pstate_base_mhz(cpu))
        expected->high_mhz = pstate_base_mhz(cpu);
}

void expectation_ask_duty(unsigned cpu, enum phase phase, unsigned duty)
{
    expectations[cpu][phase].asks_duty = true;
    expectations[cpu][phase].duty = (double)duty / DUTY_FULL;
}

static struct expectation laid_over(struct expectation below, const struct expectation *above)
{
    if (above->asks_clock) {
        below.asks_clock = true;
        below.low_mhz = above->low_mhz;
        below.high_mhz = above->high_mhz;
    }
    if (above->asks_duty) {
        below.asks_duty = true;
        below.duty = above->duty;
    }
    return below;
}

// Takes in a phase as it is for the processor's threads, with a profile and without.
static void widen(struct range *range, unsigned cpu, enum phase phase)
{
    const struct expectation *own = expectations[cpu];
    for (enum phase below = PHASE_RUN; below <= PHASE_THREAD; below++) {
        if (own[below].unused)
            continue;
        struct expectation expected = laid_over(own[PHASE_RUN], &own[below]);
        if (phase != PHASE_RUN)
            expected = laid_over(expected, &own[phase]);
        double slack = expected.duty < 1 ? DUTY_TOLERANCE : 0;
        range->low_mhz = MIN(range->low_mhz, expected.low_mhz * (expected.duty - slack));
        range->high_mhz = MAX(range->high_mhz, expected.high_mhz * (expected.duty + slack));
        range->asked |= expected.asks_clock || expected.asks_duty;
    }
}

bool expectation_judge(struct trial *trial, const char *what, double low_mhz, double high_mhz,
                       double mhz)
{
    if (pstate_met(low_mhz, high_mhz, mhz))
        return true;
    char asked[80];
    struct short_text low = rounded_text(low_mhz, 0), high = rounded_text(high_mhz, 0);
    bool open = high_mhz > PSTATE_MHZ_MAX;
    if (open && low_mhz <= 0)
        snprintf(asked, sizeof asked, "a share of the clock");
    else if (open || low_mhz <= 0)
        snprintf(asked, sizeof asked, "at %s %s MHz", open ? "least" : "most",
                 open ? low.text : high.text);
    else if (high_mhz - low_mhz < 1)
        snprintf(asked, sizeof asked, "%s MHz", low.text);
    else
        snprintf(asked, sizeof asked, "%s to %s MHz", low.text, high.text);
    if (__builtin_isnan(mhz))
        trial_flag_because(trial, FLAG_UNCONFIRMED,
                           "asked for %s%s%s, and no frequency was measured", asked,
                           *what ? " " : "", what);
    else
        trial_flag_because(trial, FLAG_UNMET, "asked for %s%s%s, measured %s MHz", asked,
                           *what ? " " : "", what, rounded_text(mhz, 0).text);
    return false;
}

// The window mixes the phases, so its mean can lie anywhere between them.
static struct range whole_window(unsigned cpu)
{
    struct range range = empty;
    widen(&range, cpu, PHASE_RUN);
    widen(&range, cpu, PHASE_WAIT);
    widen(&range, cpu, PHASE_HOLD);
    return range;
}

// Whether a worker that was too slow has a faster one in its CCX. It flags the trial if so.
static bool blame_ccx(struct trial *trial, unsigned cpu, double low_mhz, double mhz)
{
    // No neighbour asks for more than a boost.
    bool boosts = pstate_base_mhz(cpu) && !pstate_met(0, pstate_base_mhz(cpu), low_mhz);
    if (!has_quirk(QUIRK_CCX_DRAG) || boosts || !(mhz < low_mhz))
        return false;
    for (unsigned i = 0; i < judged->cpu_count; i++) {
        unsigned other = judged->cpus[i];
        if (topology.cpus[other].llc != topology.cpus[cpu].llc ||
            pstate_domain(other) == pstate_domain(cpu) || whole_window(other).high_mhz <= low_mhz)
            continue;
        trial_flag_because(trial, FLAG_CONFLICT,
                           "asked for %s MHz, measured %s MHz: processor %u asks for more, which "
                           "can slow the other cores of its CCX",
                           rounded_text(low_mhz, 0).text, rounded_text(mhz, 0).text, other);
        return true;
    }
    return false;
}

void expectation_judge_window(struct trial *trial, unsigned cpu, double mhz)
{
    struct range range = whole_window(cpu);
    if (!range.asked || (window_flagged && trial->flags & 1U << FLAG_UNMET))
        return;
    char where[32] = "";
    if (!__builtin_isnan(mhz))
        snprintf(where, sizeof where, "on processor %u", cpu);
    if (expectation_judge(trial, where, range.low_mhz, range.high_mhz, mhz))
        return;
    window_flagged = true;
    blame_ccx(trial, cpu, range.low_mhz, mhz);
}

// `mhz` is a mean over the workers, whose cores may be of different kinds.
static void judge_phase(struct trial *trial, enum phase phase, bool switched, double mhz)
{
    struct range range = empty;
    for (unsigned i = 0; i < judged->cpu_count; i++)
        widen(&range, judged->cpus[i], phase);
    // A phase that changes nothing and never came up leaves nothing in doubt.
    const char *what = phase == PHASE_WAIT ? "while waiting" : "while holding";
    if (!range.asked || (!switched && __builtin_isnan(mhz)) ||
        expectation_judge(trial, what, range.low_mhz, range.high_mhz, mhz))
        return;
    for (unsigned i = 0; i < judged->cpu_count; i++)
        if (blame_ccx(trial, judged->cpus[i], range.low_mhz, mhz))
            return;
}

void controls_judge_phases(struct trial *trial, double wait_mhz, double hold_mhz)
{
    judge_phase(trial, PHASE_WAIT, controls_wait_switch(judged->cpus[0]), wait_mhz);
    judge_phase(trial, PHASE_HOLD, controls_hold_switch(judged->cpus[0]), hold_mhz);
}
