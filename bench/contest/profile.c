#include "bench/contest/profile.h"

#include <stdio.h>

#include "bench/histogram.h"
#include "bench/instruments/controls.h"
#include "platform/machine.h"

#define FREQUENCY_PASS_NS 50000000

// One thread's findings. Whoever runs its critical section writes them, while it waits.
struct profile {
    struct contest *contest;
    unsigned thread;
    bool frequencies;      // the pass reads APERF and MPERF, not the TSC
    uint64_t sample_every; // operations
    double ns_per_tick;

    // The operation under way.
    bool sampled;
    uint64_t asked_at, entered_at, left_at;

    struct cycle_counts wait_cycles, hold_cycles;
    uint64_t wait_ticks, hold_ticks, all_ticks;
    uint64_t sections, within_node, across_nodes;
    uint64_t backwards; // hand-overs that ended before they began: the TSCs disagree
    struct histogram acquire_ns, handover_ns;
};

static void add_ticks(struct histogram *histogram, const struct profile *profile, uint64_t ticks)
{
    histogram_add(histogram, (uint64_t)((double)ticks * profile->ns_per_tick + 0.5));
}

// The holder before us stamps its release when its count says so. That was a
// hand-over if it was another thread, and we were already asking.
static void note_handover(struct profile *profile, struct protected_data *data)
{
    uint64_t before = data_read(&data->holder), released_at = data_read(&data->released_at);
    const unsigned *node_of = profile->contest->setup.node_of;
    profile->sections++;
    data_write(&data->holder, profile->thread + 1);
    if (!before || before == profile->thread + 1)
        return;
    if (node_of[before - 1] == node_of[profile->thread])
        profile->within_node++;
    else
        profile->across_nodes++;
    if (!released_at)
        return;
    if (profile->entered_at < released_at)
        profile->backwards++;
    else if (profile->asked_at <= released_at)
        add_ticks(&profile->handover_ns, profile, profile->entered_at - released_at);
}

static void observed_section(void *argument)
{
    struct profile *profile = argument;
    struct worker *worker = profile->contest->workers[profile->thread];
    struct protected_data *data = worker->data;
    bool reading = worker->delegated_read, stamps = !profile->frequencies;
    bool delegated = profile->contest->type->steps->execute;
    if (delegated && worker->hold_switches)
        hold_begin(worker);

    struct cycle_counts start = stamps ? (struct cycle_counts){0} : frequency_read();
    if (stamps && (profile->sampled || (!reading && data_read(&data->released_at))))
        profile->entered_at = cpu_tsc();
    if (reading) {
        read_section(worker, 0, worker->delegated_cycles);
    } else {
        note_handover(profile, data);
        write_section(worker, 0, worker->delegated_cycles);
    }
    if (profile->sampled)
        profile->left_at = cpu_tsc();
    if (!reading)
        data_write(&data->released_at, profile->sampled ? profile->left_at : 0);
    if (!stamps)
        frequency_add_since(&profile->hold_cycles, start);

    if (delegated && worker->hold_switches)
        hold_end(worker);
}

static void observed_operation(struct profile *profile, struct worker *worker, uint64_t *draws)
{
    const struct lock_steps *steps = profile->contest->type->steps;
    worker->delegated_cycles = draw_length(&worker->cs, &worker->random);
    uint64_t ncs = draw_length(&worker->ncs, &worker->random);
    bool reading = worker->delegated_read = draw_read(worker, &worker->random);
    // At random, since a fixed stride could fall in step with the lock's own batches.
    profile->sampled = !profile->frequencies && !random_below(draws, profile->sample_every);
    profile->asked_at = profile->frequencies ? 0 : cpu_tsc();

    if (steps->execute) {
        steps->execute(worker->lock, worker->context, &worker->waiter, observed_section, profile);
        wait_over(&worker->waiter);
    } else {
        take(steps, worker, worker->context, reading);
        observed_section(profile);
        give_back(steps, worker, worker->context, reading);
    }
    cpu_work(0, ncs);

    if (profile->sampled && profile->entered_at >= profile->asked_at) {
        add_ticks(&profile->acquire_ns, profile, profile->entered_at - profile->asked_at);
        profile->wait_ticks += profile->entered_at - profile->asked_at;
        profile->hold_ticks += profile->left_at - profile->entered_at;
        profile->all_ticks += cpu_tsc() - profile->asked_at;
    }
}

static void observed_loop(struct contest *contest, unsigned thread, const struct spell *spell)
{
    (void)spell;
    struct worker *worker = contest->workers[thread];
    uint64_t draws = random_stream(worker->random, thread), ops;
    do {
        ops = 0;
        do
            observed_operation(contest->profiles[thread], worker, &draws);
        while (++ops < worker->waiter.batch);
    } while (worker_continues(worker, ops));
}

static void load(void *argument, const struct spell *spell)
{
    contest_spell(argument, spell, observed_loop);
}

// Runs the pass, and returns the sum of all threads' findings.
static struct profile *take_profile(struct contest *contest, bool frequencies, uint64_t pass_ns)
{
    struct trial *trial = contest->window.trial;
    struct profile *sum = trial_alloc(trial, ANY_NODE, sizeof *sum);
    contest->profiles = trial_alloc(trial, ANY_NODE, contest->threads * sizeof(void *));
    if (!sum || !contest->profiles)
        return NULL;
    for (unsigned thread = 0; thread < contest->threads; thread++) {
        struct profile *profile = lock_alloc(&contest->setup, thread, sizeof *profile);
        if (!(contest->profiles[thread] = profile))
            return NULL;
        profile->contest = contest;
        profile->thread = thread;
        profile->frequencies = frequencies;
        profile->sample_every = trial_number(trial, "sample_every");
        profile->ns_per_tick = seconds_from_ticks(1) * 1e9;
        struct worker *worker = contest->workers[thread];
        worker->waiter.wait_cycles = frequencies ? &profile->wait_cycles : NULL;
        worker->waiter.tracked = worker->waiter.tracked || frequencies;
        worker->data->holder = worker->data->released_at = 0;
    }
    if (!window_pass(&contest->window, load, pass_ns) || !contest_check_exclusion(contest))
        return NULL;

    for (unsigned thread = 0; thread < contest->threads; thread++) {
        const struct profile *profile = contest->profiles[thread];
        sum->wait_cycles.aperf += profile->wait_cycles.aperf;
        sum->wait_cycles.mperf += profile->wait_cycles.mperf;
        sum->hold_cycles.aperf += profile->hold_cycles.aperf;
        sum->hold_cycles.mperf += profile->hold_cycles.mperf;
        sum->wait_ticks += profile->wait_ticks;
        sum->hold_ticks += profile->hold_ticks;
        sum->all_ticks += profile->all_ticks;
        sum->sections += profile->sections;
        sum->within_node += profile->within_node;
        sum->across_nodes += profile->across_nodes;
        sum->backwards += profile->backwards;
        histogram_merge(&sum->acquire_ns, &profile->acquire_ns);
        histogram_merge(&sum->handover_ns, &profile->handover_ns);
    }
    return sum;
}

bool profile_frequencies(struct contest *contest)
{
    struct trial *trial = contest->window.trial;
    double wait_mhz = __builtin_nan(""), hold_mhz = wait_mhz;
    if (frequency_measurable()) {
        uint64_t pass_ns = MIN(trial_number(trial, "duration"), FREQUENCY_PASS_NS);
        const struct profile *sum = take_profile(contest, true, pass_ns);
        if (!sum)
            return false;
        wait_mhz = frequency_mhz(sum->wait_cycles);
        hold_mhz = frequency_mhz(sum->hold_cycles);
    }
    trial_set(trial, "wait_mhz", wait_mhz);
    trial_set(trial, "hold_mhz", hold_mhz);
    controls_judge_phases(trial, wait_mhz, hold_mhz);
    return true;
}

static void report_latency(struct trial *trial, const char *what, const struct histogram *histogram)
{
    static const struct {
        const char *name;
        double quantile;
    } percentiles[] = {{"p50", 0.5}, {"p99", 0.99}, {"p9999", 0.9999}};
    char name[32];
    if (!histogram->samples)
        return;
    snprintf(name, sizeof name, "%s_ns", what);
    histogram_report(histogram, trial, name);
    snprintf(name, sizeof name, "%s_max_ns", what);
    trial_set(trial, name, (double)histogram->largest);
    for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
        snprintf(name, sizeof name, "%s_%s_ns", what, percentiles[i].name);
        trial_set(trial, name, histogram_percentile(histogram, percentiles[i].quantile));
    }
}

bool profile_latencies(struct contest *contest)
{
    struct trial *trial = contest->window.trial;
    const struct profile *sum = take_profile(contest, false, trial_number(trial, "duration"));
    if (!sum)
        return false;
    report_latency(trial, "acquire", &sum->acquire_ns);
    if (!sum->backwards)
        report_latency(trial, "handover", &sum->handover_ns);

    double all = (double)sum->all_ticks;
    trial_set(trial, "waiting_share", (double)sum->wait_ticks / all);
    trial_set(trial, "holding_share", (double)sum->hold_ticks / all);
    trial_set(trial, "outside_share", 1 - (double)(sum->wait_ticks + sum->hold_ticks) / all);
    trial_set(trial, "handovers_within_node", (double)sum->within_node / (double)sum->sections);
    trial_set(trial, "handovers_across_nodes", (double)sum->across_nodes / (double)sum->sections);
    return true;
}
