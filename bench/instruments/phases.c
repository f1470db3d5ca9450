#include "bench/instruments/phases.h"

#include "bench/instruments/expectation.h"
#include "bench/instruments/knobs.h"
#include "drivers/cpu/duty.h"
#include "drivers/cpu/topology.h"
#include "platform/machine.h"

// Read on every wait, so each worker's lie on lines of their own.
struct worker_switches {
    OWN_LINE struct state_switch by_phase[PHASE_COUNT];
    struct msr_change changes[PHASE_COUNT][2];
};

static struct worker_switches *workers; // by processor

static const struct state_switch *switch_of(unsigned cpu, enum phase phase)
{
    return workers && workers[cpu].by_phase[phase].count ? &workers[cpu].by_phase[phase] : NULL;
}

const struct state_switch *controls_wait_switch(unsigned cpu)
{
    return switch_of(cpu, PHASE_WAIT);
}

const struct state_switch *controls_hold_switch(unsigned cpu)
{
    return switch_of(cpu, PHASE_HOLD);
}

bool phases_asked(const struct trial *trial)
{
    return state_asked(trial, "wait_duty") || state_asked(trial, "wait_pstate") ||
           state_asked(trial, "hold_pstate");
}

// Only Intel has a duty cycle, and only AMD needs two registers for a P-state.
static void add_change(unsigned cpu, enum phase phase, struct msr_change change)
{
    workers[cpu].changes[phase][workers[cpu].by_phase[phase].count++] = change;
    // The journal must know the register: a failed point can stop in any phase.
    journal_queue(cpu, (struct msr_change){.msr = change.msr});
}

static bool add_duty(struct trial *trial, unsigned cpu)
{
    const struct value *duty = state_asked(trial, "wait_duty");
    if (!duty)
        return true;
    if (knob_duty_absent(duty))
        return trial_skip(trial, "wait_duty=%s: %s", duty->text, knob_duty_absent(duty));
    add_change(cpu, PHASE_WAIT, duty_change(duty->number));
    expectation_of(cpu, PHASE_WAIT)->duty = (double)duty->number / DUTY_FULL;
    expectation_of(cpu, PHASE_WAIT)->asked = true;
    return true;
}

static bool add_pstate(struct trial *trial, const char *name, unsigned cpu, enum phase phase)
{
    const struct value *value = state_asked(trial, name);
    if (!value)
        return true;
    struct pstate_request request;
    const char *problem = pstate_resolve(cpu, knob_pstate_name(value), &request);
    if (problem)
        return trial_skip(trial, "%s=%s: %s", name, value->text, problem);
    for (unsigned i = 0; i < request.count; i++)
        add_change(cpu, phase, request.changes[i]);
    expectation_ask(trial, cpu, phase, &request);
    return true;
}

// The highest request in a domain wins, so an idle member's must be the lowest.
static void let_idle_follow(const struct window *window, unsigned worker)
{
    const struct value *duty = state_asked(window->trial, "wait_duty");
    const struct value *run_duty = state_asked(window->trial, "duty");
    bool moves_clock =
        state_asked(window->trial, "wait_pstate") || state_asked(window->trial, "hold_pstate");
    for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++) {
        if (window->roles[cpu] == ROLE_WORKER)
            continue;
        struct pstate_request slow;
        if (moves_clock && pstate_domain(cpu) == pstate_domain(worker) &&
            !pstate_resolve(cpu, (struct pstate_name){.kind = PSTATE_SLOW}, &slow))
            journal_queue(cpu, slow.changes[0]);
        if (duty && topology.cpus[cpu].core == topology.cpus[worker].core)
            journal_queue(cpu, duty_change(duty_following(duty->number, run_duty ? run_duty->number
                                                                                 : DUTY_FULL)));
    }
}

static bool shares_with_a_worker(const struct window *window, unsigned cpu, bool core_only)
{
    for (unsigned i = 0; i < window->cpu_count; i++) {
        unsigned other = window->cpus[i];
        if (other != cpu && (core_only ? topology.cpus[other].core == topology.cpus[cpu].core
                                       : pstate_domain(other) == pstate_domain(cpu)))
            return true;
    }
    return false;
}

static void complete_switch(const struct window *window, unsigned cpu, enum phase phase)
{
    struct state_switch *change = &workers[cpu].by_phase[phase];
    for (unsigned i = 0; i < change->count; i++) {
        struct msr_change wanted = workers[cpu].changes[phase][i];
        change->writes[i].msr = wanted.msr;
        change->writes[i].left = journal_value(cpu, wanted.msr);
        change->writes[i].entered = msr_changed(change->writes[i].left, wanted);
        bool is_duty = wanted.msr == duty_change(DUTY_FULL).msr;
        if (change->writes[i].entered != change->writes[i].left &&
            shares_with_a_worker(window, cpu, is_duty))
            trial_flag(window->trial, FLAG_CONFLICT);
    }
}

bool phases_prepare(struct window *window)
{
    struct trial *trial = window->trial;
    for (unsigned i = 0; i < window->cpu_count; i++) {
        unsigned cpu = window->cpus[i];
        *expectation_of(cpu, PHASE_WAIT) = *expectation_of(cpu, PHASE_HOLD) =
            *expectation_of(cpu, PHASE_RUN);
    }
    if (!phases_asked(trial))
        return true;
    workers = trial_alloc(trial, ANY_NODE, machine.cpu_count * sizeof *workers);
    if (!workers)
        return false;
    for (unsigned i = 0; i < window->cpu_count; i++) {
        unsigned cpu = window->cpus[i];
        if (!add_duty(trial, cpu) || !add_pstate(trial, "wait_pstate", cpu, PHASE_WAIT) ||
            !add_pstate(trial, "hold_pstate", cpu, PHASE_HOLD))
            return false;
        let_idle_follow(window, cpu);
    }
    const char *problem = journal_apply();
    if (problem)
        return trial_skip(trial, "%s", problem);
    for (unsigned i = 0; i < window->cpu_count; i++) {
        complete_switch(window, window->cpus[i], PHASE_WAIT);
        complete_switch(window, window->cpus[i], PHASE_HOLD);
    }
    return true;
}

void phases_finish(void)
{
    workers = NULL;
}
