#include "host/native/model/pmu.h"

#include "host/native/model/clocks.h"
#include "host/native/model/license.h"
#include "host/native/model/part.h"
#include "host/native/model/plants.h"
#include "host/native/model/timeline.h"
#include "platform/memory.h"
#include "platform/overflow.h"

#define MSR_PMC 0xC1
#define MSR_PERFEVTSEL 0x186
#define MSR_FIXED_CTR 0x309
#define MSR_FIXED_CTR_CTRL 0x38D
#define MSR_PERF_GLOBAL_CTRL 0x38F
#define MSR_PERF_GLOBAL_OVF_CTRL 0x390
#define MSR_AMD_PERF_CTL 0xC0010200U
#define MSR_AMD_PERF_GLOBAL_CTL 0xC0000301U

#define SELECT_OS_ENABLE (BIT(17) | BIT(22))
#define SELECT_INTERRUPT BIT(20)
#define COUNTER_END BIT(48)
#define PROGRAMMABLE 8
#define FIXED 3
#define EVENT_INSTRUCTIONS 0xC0
#define EVENT_CYCLES 0x3C
#define EVENT_AMD_CYCLES 0x76
#define EVENT_REFERENCE_CYCLES 0x300

struct counter {
    uint64_t event;          // 0 while it is stopped
    uint64_t counted, since; // before the event was chosen, and the event's own count then
    uint64_t wraps_at;       // the count at which the value last written overflows; 0 after that
};

static void (*overflow_handler)(void);
static const struct thread *awaiting; // only one thread at a time is modelled

// The programmable ones, then the fixed.
static struct counter *counters_of(const struct thread *thread)
{
    static struct counter(*all)[PROGRAMMABLE + FIXED];
    if (!all)
        all = mem_require(model.thread_count * sizeof *all);
    return all[thread->index];
}

static uint64_t vector_occurrences(struct thread *thread, uint64_t event)
{
    switch (event) {
    case 0x0728:
        return license_cycles(thread, 0);
    case 0x1828:
        return license_cycles(thread, 1);
    case 0x2028:
        return license_cycles(thread, 2);
    case 0x4028:
        return license_cycles(thread, LICENSE_THROTTLED);
    case 0x30C7:
        return vector_operations(thread, 256);
    case 0xC0C7:
        return vector_operations(thread, 512);
    default:
        return 0;
    }
}

// A thread that is awake retires one instruction a cycle. Other events never happen.
static uint64_t occurrences(struct thread *thread, uint64_t event)
{
    clocks_count(thread);
    if (event == EVENT_INSTRUCTIONS || event == (part_is(AMD) ? EVENT_AMD_CYCLES : EVENT_CYCLES))
        return (uint64_t)thread->cycles;
    if (event == EVENT_REFERENCE_CYCLES)
        return ticks_from_ps(thread->awake_ps);
    return part_is(INTEL) ? vector_occurrences(thread, event) : 0;
}

static uint64_t count(struct thread *thread, unsigned index)
{
    const struct counter *counter = &counters_of(thread)[index];
    return counter->counted + occurrences(thread, counter->event) - counter->since;
}

static uint64_t chosen_event(const struct thread *thread, unsigned index)
{
    static const uint64_t fixed[FIXED] = {EVENT_INSTRUCTIONS, EVENT_CYCLES, EVENT_REFERENCE_CYCLES};
    bool amd = part_is(AMD);
    uint64_t enabled = msr_effect(thread, amd ? MSR_AMD_PERF_GLOBAL_CTL : MSR_PERF_GLOBAL_CTRL);
    if (index >= PROGRAMMABLE) {
        unsigned number = index - PROGRAMMABLE;
        bool on = msr_effect(thread, MSR_FIXED_CTR_CTRL) >> 4 * number & 1;
        return on && enabled & BIT(32 + number) ? fixed[number] : 0;
    }
    uint64_t select =
        msr_effect(thread, amd ? MSR_AMD_PERF_CTL + 2 * index : MSR_PERFEVTSEL + index);
    bool gated = !amd || thread_cpuid(thread, 0x80000022, 0).eax & 1;
    bool on = (select & SELECT_OS_ENABLE) == SELECT_OS_ENABLE && (!gated || enabled & BIT(index));
    return on ? bits(select, 15, 0) : 0;
}

static void choose_events(struct thread *thread)
{
    for (unsigned index = 0; index < PROGRAMMABLE + FIXED; index++) {
        uint64_t event = chosen_event(thread, index);
        struct counter *counter = &counters_of(thread)[index];
        counter->counted = count(thread, index);
        counter->event = event;
        counter->since = occurrences(thread, event);
    }
}

void cpu_await_overflow(void (*handler)(void))
{
    spend(plants.msr_write_cycles);
    overflow_handler = handler;
    awaiting = handler ? self : NULL;
}

void pmu_take_overflow(void)
{
    for (unsigned index = 0; awaiting == self && index < PROGRAMMABLE; index++) {
        struct counter *counter = &counters_of(self)[index];
        if (!counter->wraps_at || count(self, index) < counter->wraps_at)
            continue;
        counter->wraps_at = 0;
        if (msr_effect(self, MSR_PERFEVTSEL + index) & SELECT_INTERRUPT) {
            awaiting = NULL;
            spend(plants.tick_cycles);
            overflow_handler();
        }
    }
}

#define DEFINE_COUNT(n) \
    static uint64_t count_##n(struct thread *thread) \
    { \
        return count(thread, n); \
    } \
    static bool preload_##n(const struct thread *thread, uint64_t old, uint64_t *value) \
    { \
        (void)old; \
        counters_of(thread)[n].wraps_at = count(self, n) + COUNTER_END - *value; \
        return true; \
    }
DEFINE_COUNT(0)
DEFINE_COUNT(1)
DEFINE_COUNT(2)
DEFINE_COUNT(3)
DEFINE_COUNT(4)
DEFINE_COUNT(5)
DEFINE_COUNT(6)
DEFINE_COUNT(7)
DEFINE_COUNT(8)
DEFINE_COUNT(9)
DEFINE_COUNT(10)

#define COUNTER(index, families, n) \
    { \
        index, families, .writable = FIELD_MASK(47, 0), .accept = preload_##n, .count = count_##n \
    }
#define CONTROL(index, families, mask) \
    { \
        index, families, .writable = (mask), .changed = choose_events \
    }
#define INTEL_PAIR(n) \
    CONTROL(MSR_PERFEVTSEL + (n), INTEL, FIELD_MASK(31, 0)), COUNTER(MSR_PMC + (n), INTEL, n)
#define AMD_PAIR(n) \
    CONTROL(MSR_AMD_PERF_CTL + 2 * (n), AMD, FIELD_MASK(35, 0)), \
        COUNTER(MSR_AMD_PERF_CTL + 2 * (n) + 1, AMD, n)

const struct msr_rule intel_pmu_msrs[] = {
    INTEL_PAIR(0),
    INTEL_PAIR(1),
    INTEL_PAIR(2),
    INTEL_PAIR(3),
    INTEL_PAIR(4),
    INTEL_PAIR(5),
    INTEL_PAIR(6),
    INTEL_PAIR(7),
    COUNTER(MSR_FIXED_CTR, INTEL, 8),
    COUNTER(MSR_FIXED_CTR + 1, INTEL, 9),
    COUNTER(MSR_FIXED_CTR + 2, INTEL, 10),
    CONTROL(MSR_FIXED_CTR_CTRL, INTEL, FIELD_MASK(11, 0)),
    CONTROL(MSR_PERF_GLOBAL_CTRL, INTEL, FIELD_MASK(7, 0) | FIELD_MASK(34, 32)),
    {MSR_PERF_GLOBAL_OVF_CTRL, INTEL, .writable = FIELD_MASK(7, 0) | FIELD_MASK(34, 32)},
    {0},
};

// The sixth counter is in amd.c.
const struct msr_rule amd_pmu_msrs[] = {
    AMD_PAIR(0),
    AMD_PAIR(1),
    AMD_PAIR(2),
    AMD_PAIR(3),
    AMD_PAIR(4),
    {MSR_AMD_PERF_GLOBAL_CTL, ZEN, .needs = {0x80000022, EAX, 0}, .writable = FIELD_MASK(5, 0),
     .changed = choose_events},
    {0},
};
