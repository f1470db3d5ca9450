#include "bench/contest/tally.h"

#include "platform/ops.h"

#define EMPTY_SPANS 8

static void read_counters(struct tally *tally)
{
    tally->opened.cycles = frequency_read();
    tally->opened.events = pmu_read(&tally->counter);
    tally->opened.ticks = cpu_tsc();
}

static struct tally_counts since_opened(const struct tally *tally)
{
    struct tally_counts span = {.ticks = cpu_tsc() - tally->opened.ticks};
    span.events = pmu_since(&tally->counter, tally->opened.events);
    frequency_add_since(&span.cycles, tally->opened.cycles);
    return span;
}

static void add(struct tally_counts *sum, struct tally_counts more)
{
    sum->ticks += more.ticks;
    sum->events += more.events;
    sum->cycles.aperf += more.cycles.aperf;
    sum->cycles.mperf += more.cycles.mperf;
}

static void calibrate(struct tally *tally)
{
    tally->empty_ticks = tally->empty_events = UINT64_MAX;
    for (unsigned i = 0; i < EMPTY_SPANS; i++) {
        read_counters(tally);
        struct tally_counts span = since_opened(tally);
        tally->empty_ticks = MIN(tally->empty_ticks, span.ticks);
        tally->empty_events = MIN(tally->empty_events, span.events);
    }
    tally->calibrated = true;
}

void tally_open(struct tally *tally)
{
    if (!tally->calibrated)
        calibrate(tally);
    read_counters(tally);
}

void tally_close(struct tally *tally)
{
    struct tally_counts span = since_opened(tally);
    span.ticks -= MIN(span.ticks, tally->empty_ticks);
    span.events -= MIN(span.events, tally->empty_events);
    add(&tally->sum, span);
}

struct tally_counts tally_sum(const struct tally *tallies, unsigned count)
{
    struct tally_counts sum = {0};
    for (unsigned i = 0; i < count; i++)
        add(&sum, tallies[i].sum);
    return sum;
}
