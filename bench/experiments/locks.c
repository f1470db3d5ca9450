// Threads take one lock over and over, with work inside it and between.
#include "bench/contest/choices.h"
#include "bench/contest/profile.h"
#include "bench/instruments/controls.h"
#include "bench/placement.h"
#include "bench/work.h"

#define SECTION_MAX_NS 1000000000

static const char *const switches[] = {"off", "on", NULL};

static bool sleeps(const struct trial *trial, const struct param *param)
{
    (void)param;
    return chosen_policy(trial)->takes_cstate;
}

static bool numa_matters(const struct trial *trial, const struct param *param)
{
    (void)param;
    return chosen_lock(trial)->numa || trial_is(trial, "profile", "on");
}

static bool profiled(const struct trial *trial, const struct param *param)
{
    (void)param;
    return trial_is(trial, "profile", "on");
}

static const struct param params[] = {
    {"lock", &choice_type, "mcs", "The algorithm; `all` leaves out `none`", .choice_at = lock_name},
    {"wait", &choice_type, "pause", "How a thread waits", .choice_at = policy_name},
    {"cstate", &cstate_type, "0x00",
     "The C-state to wait in: an MWAIT hint, a name such as C6, or all", .applies = sleeps},
    {"interrupt_break", &choice_type, "off", "Let masked interrupts end an MWAIT",
     .choices = switches, .applies = sleeps},
    PLACEMENT_PARAMS,
    {"cs", &section_type, "0", "Work in the critical section: 3.7us, or uniform(0, 366us)",
     .max = SECTION_MAX_NS},
    {"ncs", &section_type, "0", "Work between critical sections", .max = SECTION_MAX_NS},
    {"lines", &count_type, "0", "Shared lines written in the critical section, beside its counter",
     .max = LINES_MAX},
    {"reads", &share_type, "0%", "The share of critical sections that only read"},
    {"wait_duty", &duty_type, "none", "The duty cycle while a thread waits"},
    {"wait_pstate", &pstate_type, "none", "The P-state while a thread waits"},
    {"hold_pstate", &pstate_type, "none", "The P-state while a thread holds the lock"},
    {"wait_after", &duration_type, "0", "Spin this long before changing state or sleeping",
     .max = SECTION_MAX_NS},
    {"profile", &choice_type, "off", "Add a pass that measures latencies, shares and hand-overs",
     .choices = switches},
    {"sample_every", &count_type, "8", "The profile times one operation in so many", .min = 1,
     .max = 1000000, .applies = profiled},
    {"nodes", &choice_type, "auto",
     "What counts as a node; auto is SRAT's if it has several, else packages",
     .choices = grouping_names, .applies = numa_matters},
    {"lock_node", &count_or_default_type, "auto",
     "The NUMA node of the lock and its data; auto is the first thread's", .max = 1023},
    {"lock_line", &count_or_default_type, "random",
     "The lock's address, in 128-byte lines from a fixed base; random changes with each repeat",
     .max = LOCK_PLACES - 1},
    {0},
};

static const struct metric metrics[] = {
    {"ops", METRIC_COUNT, "ops", "Critical sections, all threads together"},
    {"ops_per_s", METRIC_REAL, "ops/s", "Throughput"},
    {"ops_per_joule", METRIC_REAL, "ops/J", "Efficiency, by the packages' energy"},
    {"fairness", METRIC_REAL, "",
     "Jain's index of the threads' counts: 1 is fair, 1/threads is not"},
    {"thread_ops", METRIC_SERIES, "ops", "Critical sections of each thread"},
    {"cs_cycles", METRIC_COUNT, "cycles", "The critical section's work; for uniform, its mean"},
    {"ncs_cycles", METRIC_COUNT, "cycles", "The work between sections; for uniform, its mean"},
    {"lock_line_used", METRIC_COUNT, "", "Where the lock lay: see lock_line"},
    {"state_changes_per_op", METRIC_REAL, "", "Changes of duty or P-state for each operation"},
    {"wait_mhz", METRIC_REAL, "MHz", "Effective frequency while waiting"},
    {"hold_mhz", METRIC_REAL, "MHz", "Effective frequency while holding"},
    {"acquire_ns", METRIC_HISTOGRAM, "ns", "From asking for the lock to having it"},
    {"acquire_p50_ns", METRIC_REAL, "ns", "Median time to acquire"},
    {"acquire_p99_ns", METRIC_REAL, "ns", "99th percentile of the time to acquire"},
    {"acquire_p9999_ns", METRIC_REAL, "ns", "99.99th percentile of the time to acquire"},
    {"acquire_max_ns", METRIC_REAL, "ns", "Longest sampled time to acquire"},
    {"handover_ns", METRIC_HISTOGRAM, "ns", "From one section's end to a waiting thread's start"},
    {"handover_p50_ns", METRIC_REAL, "ns", "Median hand-over"},
    {"handover_p99_ns", METRIC_REAL, "ns", "99th percentile of hand-overs"},
    {"handover_p9999_ns", METRIC_REAL, "ns", "99.99th percentile of hand-overs"},
    {"handover_max_ns", METRIC_REAL, "ns", "Longest sampled hand-over"},
    {"waiting_share", METRIC_REAL, "", "Share of the threads' time spent acquiring"},
    {"holding_share", METRIC_REAL, "", "Share of the threads' time in critical sections"},
    {"outside_share", METRIC_REAL, "", "The rest of the threads' time"},
    {"handovers_within_node", METRIC_REAL, "",
     "Share of sections that follow another thread's on the same node"},
    {"handovers_across_nodes", METRIC_REAL, "",
     "Share of sections that follow one on another node"},
    {0},
};

static bool switches_state(const struct trial *trial)
{
    return !trial_is(trial, "wait_duty", "none") || !trial_is(trial, "wait_pstate", "none") ||
           !trial_is(trial, "hold_pstate", "none");
}

static void report(const struct contest *contest)
{
    struct trial *trial = contest->window.trial;
    uint64_t ops = 0, changes = 0;
    double squares = 0;
    for (unsigned thread = 0; thread < contest->threads; thread++) {
        ops += contest->measured_ops[thread];
        changes += contest->measured_changes[thread];
        squares += (double)contest->measured_ops[thread] * (double)contest->measured_ops[thread];
    }
    const struct worker *worker = contest->workers[0];
    if (worker->hold_switches)
        changes += 2 * ops;
    unsigned clients = contest->threads - contest->first_client;

    trial_set_count(trial, "ops", ops);
    trial_set(trial, "ops_per_s", (double)ops / contest->window.seconds);
    trial_set(trial, "ops_per_joule", (double)ops / trial_metric(trial, "joules"));
    trial_set(trial, "fairness", (double)ops * (double)ops / (clients * squares));
    trial_set_series(trial, "thread_ops", contest->measured_ops, contest->threads);
    trial_set_count(trial, "cs_cycles", worker->cs.least + worker->cs.spread / 2);
    trial_set_count(trial, "ncs_cycles", worker->ncs.least + worker->ncs.spread / 2);
    trial_set(trial, "state_changes_per_op", (double)changes / (double)ops);
}

static void run(struct trial *trial)
{
    struct contest contest;
    if (contest_plan(&contest, trial) && window_prepare(&contest.window) &&
        contest_build(&contest) && window_measure(&contest.window) &&
        contest_check_exclusion(&contest)) {
        report(&contest);
        if (trial_is(trial, "profile", "on"))
            profile_latencies(&contest);
        if (switches_state(trial) && trial->status == STATUS_OK)
            profile_frequencies(&contest);
    }
    window_finish(&contest.window);
}

static uint64_t expected_us(const struct trial *trial)
{
    bool second_pass = trial_is(trial, "profile", "on");
    return 2 * contest_tail_us(trial) + (second_pass ? trial_number(trial, "duration") / 1000 : 0);
}

static uint64_t longest_us(const struct trial *trial)
{
    return contest_tail_us(trial) * SLOWDOWN_MAX * 8;
}

static const char *const chart_metrics[] = {"ops_per_s", "joules", "ops_per_joule", "fairness",
                                            NULL};

static const struct experiment locks_experiment = {
    .name = "locks",
    .help = "Throughput, energy and fairness of a lock",
    .params = params,
    .more_params = tunable_param,
    .metrics = metrics,
    .windowed = true,
    .chart_x = "threads",
    .chart_metrics = chart_metrics,
    .expected_us = expected_us,
    .longest_us = longest_us,
    .run = run,
};

REGISTER(experiments, locks_experiment);
