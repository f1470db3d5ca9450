#include "bench/contest/spans.h"

#include "platform/machine.h"

bool spans_wanted(const struct trial *trial, const struct param *param)
{
    (void)param;
    return trial_is(trial, "profile", "on");
}

uint64_t spans_expected_us(const struct trial *trial)
{
    return spans_wanted(trial, NULL) ? trial_number(trial, "duration") / 1000 : 0;
}

static uint64_t all_ops(const struct crew *crew)
{
    uint64_t ops = 0;
    for (unsigned thread = 0; thread < crew->threads; thread++)
        ops += crew->workers[thread]->ops;
    return ops;
}

static void report(const struct crew *crew, const struct tally *tallies, double ops,
                   const char *time, const char *frequency, const char *events)
{
    struct trial *trial = crew->window.trial;
    struct tally_counts sum = tally_sum(tallies, crew->threads);
    trial_set(trial, time, seconds_from_ticks(sum.ticks) * 1e9 / ops);
    // The counters are the processor's, and would take in its other threads.
    if (crew->threads > crew->window.cpu_count)
        return;
    trial_set(trial, frequency, frequency_mhz(sum.cycles));
    if (tallies->counter.msr)
        trial_set(trial, events, (double)sum.events / ops);
}

void spans_profile(struct crew *crew, crew_loop *loop)
{
    struct trial *trial = crew->window.trial;
    struct pmu_counter counter;
    if (!spans_wanted(trial, NULL) || !counters_claim(trial, "profile_event", &counter))
        return;
    struct tally *waiting = trial_alloc(trial, ANY_NODE, crew->threads * sizeof *waiting);
    struct tally *holding = trial_alloc(trial, ANY_NODE, crew->threads * sizeof *holding);
    if (!waiting || !holding)
        return;
    for (unsigned thread = 0; thread < crew->threads; thread++)
        waiting[thread].counter = holding[thread].counter = counter;

    uint64_t before = all_ops(crew);
    crew->waiting_tallies = waiting;
    crew->holding_tallies = holding;
    crew_profile_pass(crew, loop);
    crew->waiting_tallies = crew->holding_tallies = NULL;
    double ops = (double)(all_ops(crew) - before);
    report(crew, waiting, ops, "wait_ns", "wait_mhz", "wait_events");
    report(crew, holding, ops, "hold_ns", "hold_mhz", "hold_events");
}
