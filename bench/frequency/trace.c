#include "bench/frequency/trace.h"

#include "bench/order.h"
#include "platform/machine.h"
#include "platform/ops.h"

#define PROBES_MAX 32768
#define SPAN_PROBES_MIN 36 // however slow an emulator is
#define SPANS_MAX 4
#define PROBE_CYCLES_MIN 512
#define FASTEST_GHZ 6
#define BLOCKS 9

static struct {
    uint64_t origin, cycles;
    bool gapless;
    unsigned count;
    struct probe {
        uint32_t at, took;
    } probes[PROBES_MAX + SPANS_MAX * SPAN_PROBES_MIN];
} trace;

void trace_begin(uint64_t watch_ns, bool gapless)
{
    trace.cycles = MAX(PROBE_CYCLES_MIN, watch_ns * FASTEST_GHZ * 3 / 2 / PROBES_MAX);
    trace.gapless = gapless;
    trace.count = 0;
    trace.origin = cpu_tsc();
}

struct span trace_record(uint64_t ticks, void (*between)(const void *), const void *argument)
{
    struct span span = {trace.count, trace.count};
    unsigned least_end = MIN(span.first + SPAN_PROBES_MIN, ARRAY_SIZE(trace.probes));
    uint64_t now = cpu_tsc(), deadline = now + ticks;
    while (span.end < least_end || (now < deadline && span.end < PROBES_MAX)) {
        if (between)
            between(argument);
        uint64_t start = trace.gapless ? now : cpu_tsc();
        cpu_work(start, trace.cycles);
        now = cpu_tsc();
        trace.probes[span.end++] =
            (struct probe){MIN(start - trace.origin, UINT32_MAX), MIN(now - start, UINT32_MAX)};
    }
    trace.count = span.end;
    return span;
}

uint64_t trace_tsc(unsigned probe)
{
    return trace.origin + trace.probes[probe].at;
}

double trace_took(unsigned probe)
{
    return trace.probes[probe].took;
}

double trace_mean(struct span span)
{
    uint64_t sum = 0;
    for (unsigned probe = span.first; probe < span.end; probe++)
        sum += trace.probes[probe].took;
    return (double)sum / (span.end - span.first);
}

double trace_level(struct span span)
{
    double means[BLOCKS];
    unsigned length = span.end - span.first, blocks = MIN(length, BLOCKS);
    for (unsigned block = 0; block < blocks; block++)
        means[block] = trace_mean((struct span){span.first + length * block / blocks,
                                                span.first + length * (block + 1) / blocks});
    return median(means, blocks);
}

struct span span_tail(struct span span)
{
    struct span tail = {span.end - 1, span.end};
    uint32_t end = trace.probes[tail.first].at,
             from = end - (end - trace.probes[span.first].at) / 4;
    while (tail.first > span.first && trace.probes[tail.first - 1].at >= from)
        tail.first--;
    return tail;
}

unsigned trace_crossing(struct span span, double threshold, bool rising, bool weighted)
{
    unsigned best = span.first;
    double score = 0, best_score = 0;
    for (unsigned probe = span.first; probe + 1 < span.end; probe++) {
        double on_old_side = (threshold - trace_took(probe)) * (rising ? 1 : -1);
        score += weighted ? on_old_side : on_old_side > 0 ? 1 : -1;
        if (score > best_score) {
            best_score = score;
            best = probe + 1;
        }
    }
    return best;
}

double trace_clock_mhz(uint64_t cycles)
{
    uint64_t before = cpu_tsc(), start = cpu_tsc();
    cpu_work(start, cycles);
    uint64_t ticks = cpu_tsc() - start;
    // One reading of the TSC is inside the interval. A long one was interrupted.
    if (start - before < ticks / 4)
        ticks -= start - before;
    return (double)cycles / seconds_from_ticks(MAX(ticks, 1)) / 1e6;
}
