#include "bench/contest/crew.h"

#include "bench/contest/counting.h"
#include "bench/contest/waiting.h"
#include "bench/lengths.h"
#include "bench/work.h"
#include "drivers/cpu/topology.h"
#include "locks/own/waiter.h"
#include "platform/machine.h"

#define FREQUENCY_PASS_NS 50000000

const char *const crew_chart_metrics[] = {"ops_per_s", "watts", "ops_per_joule", "fairness", NULL};

OWN_LINE enum manner own_waiters_manner;

struct crew_member {
    OWN_LINE struct crew *crew;
    unsigned index;
    const struct spell *spell;
    struct thread *thread;
    uint64_t state_changes; // in the window
    struct cycle_counts wait_cycles;
};

static void run_member(void *argument)
{
    struct crew_member *member = argument;
    struct crew *crew = member->crew;
    struct worker *worker = crew->workers[member->index];
    bool measured = member->spell->measured;
    if (member->index < crew->state_threads)
        thread_set_state(STATE_OF_THREAD, crew->thread_state);
    // The warm-up's length varies, and must not shift the window's random lengths.
    if (measured && !crew->measured_ops[member->index])
        worker->random = random_stream(crew->window.trial->seed, member->index);

    struct counting counting = {.window = &crew->window, .worker = worker, .spell = member->spell};
    counting_start(&counting, member->index, member->index >= crew->servers);
    worker_start(worker, member->spell->deadline);
    crew->loop(crew, member->index);
    wait_over(&worker->waiter);
    counting_stop(&counting);
    if (measured) {
        crew->measured_ops[member->index] += worker->ops - counting.ops_before;
        member->state_changes += thread_state_changes() - counting.changes_before;
    }
}

static void load(void *argument, const struct spell *spell)
{
    struct crew *crew = argument;
    unsigned stride = crew->window.cpu_count;
    threads_enter();
    for (unsigned index = spell->worker; index < crew->threads; index += stride) {
        struct crew_member *member = &crew->members[index];
        member->spell = spell;
        if (index != spell->worker)
            member->thread = thread_create(cpu_index(), run_member, member);
    }
    run_member(&crew->members[spell->worker]);
    for (unsigned index = spell->worker + stride; index < crew->threads; index += stride)
        thread_join(crew->members[index].thread);
    threads_leave();
}

static void linger(struct window *window, unsigned worker, const word_t *word, uint64_t seen,
                   bool last)
{
    struct crew *crew = (struct crew *)window;
    threads_enter();
    if (worker < crew->state_threads)
        thread_set_state(STATE_OF_THREAD, crew->thread_state);
    waiting_linger(crew->workers[worker]->waiter, crew->blocks, word, seen, last);
    threads_leave();
}

static bool check_sharing(const struct crew *crew, struct trial *trial)
{
    const struct wait_policy *policy = crew->waiting.policy;
    bool sliced = trial_number(trial, "timeslice");
    if (sliced && !threads_are_ours)
        return trial_skip(trial, "the operating system chooses its own time slices");
    if (crew->threads <= crew->window.cpu_count)
        return true;
    if (policy->interrupted && !threads_are_ours)
        return trial_skip(trial, "under an operating system, wait=%s needs a processor per thread",
                          policy->name);
    if (!threads_are_ours || sliced || policy->gives_way || (crew->blocks && policy->busy))
        return true;
    return trial_skip(trial,
                      "%u threads on %u processors need a timeslice, or a policy that gives way "
                      "(park, spin-park, yield)",
                      crew->threads, crew->window.cpu_count);
}

const struct state_switch *const *crew_states(struct crew *crew,
                                              const struct state_switch *(*switch_of)(unsigned))
{
    return window_states(&crew->window, switch_of);
}

static bool hire(struct crew *crew, struct trial *trial)
{
    crew->workers = trial_alloc(trial, ANY_NODE, crew->threads * sizeof(void *));
    crew->members = trial_alloc(trial, ANY_NODE, crew->threads * sizeof *crew->members);
    crew->measured_ops = trial_alloc(trial, ANY_NODE, crew->threads * sizeof(uint64_t));
    struct worker pattern = {.cs = length_in(work_cycles, crew_value(trial, "cs")),
                             .ncs = length_in(work_cycles, crew_value(trial, "ncs"))};
    pattern.in_series = crew_value(trial, "overlap") && trial_is(trial, "overlap", "off");
    pattern.waits_stay_short = crew->threads <= crew->window.cpu_count && !crew->pace.guessed &&
                               crew_longest_section_ns(trial) < CHECK_EVERY_US * UINT64_C(1000);
    waiter_init(&pattern.waiter, &crew->waiting);
    for (unsigned index = 0; trial->status == STATUS_OK && index < crew->threads; index++) {
        unsigned node = topology.cpus[crew_cpu(crew, index)].node;
        struct worker *worker = crew->workers[index] = trial_alloc(trial, node, sizeof *worker);
        if (!worker)
            return false;
        *worker = pattern;
        worker->random = random_stream(~trial->seed, index);
        crew->members[index] = (struct crew_member){.crew = crew, .index = index};
    }
    return trial->status == STATUS_OK;
}

bool crew_start(struct crew *crew, struct trial *trial)
{
    struct window *window = &crew->window;
    crew->state_threads = MAX(crew->state_threads, 1);
    *window = (struct window){.trial = trial,
                              .load = load,
                              .argument = crew,
                              .linger = linger,
                              .state_threads = crew->state_threads,
                              .lone_holder = crew->lone_holder,
                              .overrun_us = SLOWDOWN_MAX * crew_paced_tail_us(trial, crew->pace)};
    crew->threads = trial_number(trial, "threads");
    uint64_t tsc_hz = machine.tsc_hz;
    if (!placement_fill(trial, &window->cpus, &window->cpu_count) ||
        !waiting_choose(&crew->waiting, trial) || !check_sharing(crew, trial))
        return false;
    // Threads that only spin have no history, unlike those that sleep.
    if (crew->pace.queues && (crew->blocks || !crew->waiting.policy->busy))
        window->lead_in_ns = lead_in_ns(trial, crew->threads, crew->pace.usual_turn_ns);
    if (!window_prepare(window))
        return false;

    // Manual boost control changes the TSC's rate, and the policy's times are in ticks.
    if (machine.tsc_hz != tsc_hz && !waiting_choose(&crew->waiting, trial))
        return false;
    unsigned spare_each = (crew->threads - 1) / window->cpu_count;
    if (!threads_begin(window->cpus, window->cpu_count, spare_each,
                       trial_number(trial, "timeslice") / 1000))
        return trial_skip(trial, "this machine has no room for %u threads", crew->threads);
    crew->waiting.state = crew_states(crew, controls_wait_switch);
    crew->thread_state = crew_states(crew, controls_thread_switch);
    if (!crew->thread_state)
        crew->state_threads = 0;
    if (crew->waiting.policy->adapts && !waiting_measure_ways(&crew->waiting, window))
        return false;
    struct timeline_rate rate = {"ops_per_s", 1, crew->threads, "fairness",
                                 crew->threads - crew->servers};
    return hire(crew, trial) && timeline_count(window, rate);
}

bool crew_pass(struct crew *crew, crew_loop *loop, uint64_t duration_ns)
{
    crew->loop = loop;
    return crew->window.trial->status == STATUS_OK && window_pass(&crew->window, load, duration_ns);
}

bool crew_profile_pass(struct crew *crew, crew_loop *loop)
{
    crew->loop = loop;
    return crew->window.trial->status == STATUS_OK &&
           window_audited_pass(&crew->window, load, PASS_PROFILE);
}

uint64_t crew_ops(const struct crew *crew)
{
    uint64_t ops = 0;
    for (unsigned index = 0; index < crew->threads; index++)
        ops += crew->measured_ops[index];
    return ops;
}

void crew_report(const struct crew *crew, uint64_t ops)
{
    struct trial *trial = crew->window.trial;
    uint64_t changes = 0, most = 0, fewest = UINT64_MAX, waits_by_way[WAYS_MAX] = {0};
    double sum = (double)crew_ops(crew), squares = 0;
    for (unsigned index = 0; index < crew->threads; index++) {
        changes += crew->members[index].state_changes;
        squares += (double)crew->measured_ops[index] * (double)crew->measured_ops[index];
        most = MAX(most, crew->measured_ops[index]);
        if (index >= crew->servers)
            fewest = MIN(fewest, crew->measured_ops[index]);
        for (unsigned way = 0; way < WAYS_MAX; way++)
            waits_by_way[way] += crew->workers[index]->waiter.waits_by_way[way];
    }
    trial_set_count(trial, "ops", ops);
    trial_set(trial, "ops_per_s", (double)ops / crew->window.seconds);
    trial_set(trial, "ops_per_joule", (double)ops / trial_metric(trial, "joules"));
    trial_set(trial, "fairness", sum * sum / ((crew->threads - crew->servers) * squares));
    trial_set(trial, "most_over_fewest", (double)most / (double)MAX(fewest, 1));
    trial_set_series(trial, "thread_ops", crew->measured_ops, crew->threads);
    trial_set(trial, "state_changes_per_op", (double)changes / (double)ops);
    if (crew->waiting.policy->adapts)
        waiting_report_ways(&crew->waiting, waits_by_way, trial);
}

void crew_judge_phases(struct crew *crew, crew_loop *loop, bool holds)
{
    struct trial *trial = crew->window.trial;
    if (!crew->waiting.state && !crew->workers[0]->hold_state)
        return;
    struct cycle_counts waiting = {0}, holding = {0};
    if (frequency_measurable()) {
        for (unsigned index = 0; index < crew->threads; index++)
            waiter_meter(&crew->workers[index]->waiter, &crew->members[index].wait_cycles);
        own_waiters_manner = crew->workers[0]->waiter.manner;
        if (holds)
            crew->holding_tallies =
                trial_alloc(trial, ANY_NODE, crew->threads * sizeof(struct tally));
        if (!crew_pass(crew, loop, MIN(trial_number(trial, "duration"), FREQUENCY_PASS_NS)))
            return;
        if (holds)
            holding = tally_sum(crew->holding_tallies, crew->threads).cycles;
        for (unsigned index = 0; index < crew->threads; index++) {
            waiting.aperf += crew->members[index].wait_cycles.aperf;
            waiting.mperf += crew->members[index].wait_cycles.mperf;
        }
    }
    trial_set(trial, "wait_mhz", frequency_mhz(waiting));
    if (holds)
        trial_set(trial, "hold_mhz", frequency_mhz(holding));
    controls_judge_phases(trial, frequency_mhz(waiting), frequency_mhz(holding));
}

bool crew_measuring(const struct crew *crew, unsigned thread)
{
    return crew->members[thread].spell->measured;
}

void crew_finish(struct crew *crew)
{
    threads_end();
    window_finish(&crew->window);
}
