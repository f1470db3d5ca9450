#include "kernel/calibration.h"

#include "platform/machine.h"
#include "platform/ops.h"

#define ATTEMPTS 5
#define GOOD_ENOUGH 0.0005
#define STILL_US 20000   // beyond its own period: then a timer is taken for stopped
#define STILL_POLLS 1000 // and not before so many looks, since an emulator may be kept waiting

// Follows a timer through its wraps.
struct watch {
    const struct board_timer *timer;
    uint32_t reading;
    uint64_t counts;
    uint64_t read_tsc;    // just before the latest reading
    uint64_t longest_gap; // between two readings, in TSC ticks
};

// The timer reached `counts` within `width` ticks around `tsc`.
struct edge {
    uint64_t counts, tsc, width;
};

static bool next_edge(struct watch *watch, struct edge *edge)
{
    uint64_t start = cpu_tsc();
    uint64_t patience = ticks_from_us(STILL_US + (uint64_t)(2e6 / watch->timer->hz));
    for (uint64_t polls = 0; polls < STILL_POLLS || watch->read_tsc - start < patience; polls++) {
        uint64_t earliest = watch->read_tsc;
        watch->read_tsc = cpu_tsc();
        uint32_t reading = watch->timer->read();
        uint64_t width = cpu_tsc() - earliest;
        uint32_t step = (reading - watch->reading) & watch->timer->mask;
        watch->reading = reading;
        watch->longest_gap = MAX(watch->longest_gap, width);
        if (step) {
            watch->counts += step;
            *edge = (struct edge){watch->counts, earliest + width / 2, width};
            return true;
        }
    }
    return false;
}

// An SMI, or an emulator's host, can delay any one reading, so a fast timer gets a few tries.
static bool sharp_edge(struct watch *watch, struct edge *sharpest)
{
    bool runs = next_edge(watch, sharpest);
    struct edge edge;
    for (int tries = watch->timer->hz > 1000 ? 8 : 0; runs && tries; tries--)
        if ((runs = next_edge(watch, &edge)) && edge.width < sharpest->width)
            *sharpest = edge;
    return runs;
}

bool clock_measure(const struct board_timer *timer, uint64_t us, struct clock_reading *reading)
{
    *reading = (struct clock_reading){timer->name, 0, CLOCK_TOLERANCE};
    uint64_t wanted = (uint64_t)(timer->hz * (double)us / 1e6);
    for (int attempt = 0; attempt < ATTEMPTS && reading->error > GOOD_ENOUGH; attempt++) {
        struct watch watch = {.timer = timer, .read_tsc = cpu_tsc()};
        watch.reading = timer->read();
        struct edge first, last;
        bool runs = sharp_edge(&watch, &first);
        while (runs && watch.counts - first.counts < wanted)
            runs = next_edge(&watch, &last);
        if (!runs || !sharp_edge(&watch, &last))
            break;

        double ticks = (double)(last.tsc - first.tsc),
               counts = (double)(last.counts - first.counts);
        double error = (double)(first.width + last.width) / 2 / ticks;
        // A whole wrap may hide in a long gap. The rest of the time shows how long a wrap takes.
        double gap = (double)watch.longest_gap;
        bool lost_count = gap > (ticks - gap) / counts * timer->mask / 2;
        if (!lost_count && error < reading->error)
            *reading = (struct clock_reading){timer->name, ticks / counts * timer->hz, error};
    }
    return reading->hz > 0;
}

static struct clock_choice with_closest(const struct clock_reading *chosen,
                                        const struct clock_reading *readings, size_t count)
{
    struct clock_choice choice = {chosen, NULL, 0};
    for (const struct clock_reading *other = readings; other < readings + count; other++) {
        double apart = __builtin_fabs(other->hz / chosen->hz - 1);
        if (other != chosen && (!choice.check || apart < choice.disagreement))
            choice = (struct clock_choice){chosen, other, apart};
    }
    return choice;
}

struct clock_choice clock_choose(const struct clock_reading *readings, size_t count)
{
    // A measurement wins over CPUID, and one that a second source bears out over one alone.
    for (const struct clock_reading *reading = readings; reading < readings + count; reading++) {
        struct clock_choice choice = with_closest(reading, readings, count);
        if (reading->error > 0 && choice.check && choice.disagreement <= CLOCK_TOLERANCE)
            return choice;
    }
    return with_closest(readings, readings, count);
}
