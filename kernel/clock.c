#include "kernel/clock.h"

#include "drivers/cpu/processor.h"
#include "kernel/calibration.h"
#include "platform/machine.h"
#include "platform/record.h"

// The first timer that runs gives the value. The others only have to bear it out.
#define MEASURE_US (machine.emulated ? 20000 : 250000)
#define CHECK_US (machine.emulated ? 5000 : 25000)
#define CPUID_80000007_EDX_INVARIANT_TSC BIT(8)

static size_t measure_all(struct clock_reading *readings)
{
    static bool (*const openers[])(struct board_timer *) = {timer_open_pm, timer_open_hpet,
                                                            timer_open_pit};
    size_t count = 0;
    struct board_timer timer;
    for (size_t index = 0; index < ARRAY_SIZE(openers) && !(count && machine.safe_mode); index++)
        if (openers[index](&timer))
            count += clock_measure(&timer, count ? CHECK_US : MEASURE_US, &readings[count]);
    if (!count && timer_open_rtc(&timer))
        count += clock_measure(&timer, 0, readings);
    timers_close();
    return count;
}

static bool read_cpuid(struct clock_reading *reading)
{
    struct cpuid crystal = cpuid(0x15, 0);
    if (crystal.eax && crystal.ebx && crystal.ecx)
        *reading =
            (struct clock_reading){"cpuid-15h", (double)crystal.ecx * crystal.ebx / crystal.eax, 0};
    else
        *reading =
            (struct clock_reading){"cpuid-16h", (double)bits(cpuid(0x16, 0).eax, 15, 0) * 1e6, 0};
    return reading->hz > 0;
}

void clock_calibrate(void)
{
    struct clock_reading readings[4];
    size_t count = measure_all(readings);
    count += read_cpuid(&readings[count]);
    if (!count)
        panic("no timer runs and CPUID gives no rate for the TSC, so nothing can be timed");
    struct clock_choice choice = clock_choose(readings, count);
    machine.tsc_hz = (uint64_t)(choice.chosen->hz + 0.5);
    bool invariant = cpuid(0x80000007, 0).edx & CPUID_80000007_EDX_INVARIANT_TSC;

    record_begin("machine");
    record_text("tsc_source", choice.chosen->source);
    if (choice.chosen->error > 0)
        record_count("tsc_error_ppm", (uint64_t)(choice.chosen->error * 1e6) + 1);
    if (choice.check) {
        record_text("tsc_check", choice.check->source);
        record_count("tsc_disagreement_ppm", (uint64_t)(choice.disagreement * 1e6 + 0.5));
    }
    record_object("tsc_mhz_by_source");
    for (size_t index = 0; index < count; index++)
        record_real(readings[index].source, readings[index].hz / 1e6);
    record_close();
    record_bool("tsc_invariant", invariant);
    record_end();

    if (machine.emulated)
        return;
    if (!choice.check && !machine.safe_mode)
        record_warning("only %s gives the TSC's rate, so it is unchecked", choice.chosen->source);
    if (choice.check && choice.disagreement > CLOCK_TOLERANCE)
        record_warning("the TSC runs at %u MHz by %s, which is used, but at %u MHz by %s",
                       (unsigned)(choice.chosen->hz / 1e6), choice.chosen->source,
                       (unsigned)(choice.check->hz / 1e6), choice.check->source);
    if (!invariant)
        record_warning("the TSC is not invariant: times are wrong under P-states and C-states");
}
