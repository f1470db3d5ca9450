#include "kernel/timer.h"

#include "drivers/board/apic.h"
#include "drivers/board/x86.h"
#include "drivers/cpu/features.h"
#include "kernel/cpu.h"
#include "platform/machine.h"
#include "platform/smi_source.h"

#define CALIBRATION_US 10000
#define FURTHEST_TICKS BIT(62)

static double counts_per_s; // of the undivided APIC timer; the TSC's rate can change
static bool always_running;

// The count, and the TSC at that moment: the least disturbed of a few readings.
static uint32_t sample(uint64_t *tsc)
{
    uint32_t count = 0;
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 5; attempt++) {
        uint64_t before = cpu_tsc();
        uint32_t read = apic_timer_count();
        uint64_t width = cpu_tsc() - before;
        if (width < narrowest) {
            narrowest = width;
            count = read;
            *tsc = before + width / 2;
        }
    }
    return count;
}

void timer_calibrate(void)
{
    always_running = features_arat();
    // An emulator that is kept waiting for seconds finds the count run out.
    for (int attempt = 0; attempt < 3 && !counts_per_s; attempt++) {
        uint64_t start = 0, end = 0;
        apic_timer_start(UINT32_MAX, false);
        uint32_t first = sample(&start);
        cpu_delay(ticks_from_us(CALIBRATION_US), RELAX_PAUSE);
        uint32_t last = sample(&end);
        if (last)
            counts_per_s = (double)(first - last) / seconds_from_ticks(end - start);
    }
    apic_timer_start(0, false);
    if (!counts_per_s)
        panic("the local APIC's timer does not count");
}

bool timer_runs_in_deep_sleep(void)
{
    return always_running;
}

uint64_t timer_deadline(uint64_t us)
{
    double ticks = (double)us * (double)machine.tsc_hz / 1e6;
    return cpu_tsc() + (ticks < (double)FURTHEST_TICKS ? (uint64_t)ticks : FURTHEST_TICKS);
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : a + b;
}

// Counting down works on every processor; TSC-deadline mode is broken by old microcode.
static void program(struct cpu *cpu)
{
    uint64_t deadline =
        earlier(earlier(cpu->alarm_tsc, cpu->call_tsc), earlier(cpu->backstop_tsc, cpu->tick_tsc));
    double counts = 0;
    if (deadline) {
        uint64_t now = cpu_tsc();
        counts = 1 + (deadline > now ? seconds_from_ticks(deadline - now) * counts_per_s : 0);
    }
    bool divided = counts > UINT32_MAX;
    if (divided)
        counts /= APIC_TIMER_DIVISOR;
    cpu->timer_too_short = counts > UINT32_MAX;
    apic_timer_start(cpu->timer_too_short ? UINT32_MAX : (uint32_t)counts, divided);
}

static void set(uint64_t *slot, uint64_t deadline)
{
    bool enabled = interrupts_disable();
    *slot = deadline;
    program(this_cpu());
    interrupts_restore(enabled);
}

void timer_set_alarm(uint64_t deadline)
{
    set(&this_cpu()->alarm_tsc, deadline);
}

void timer_set_backstop(uint64_t deadline)
{
    set(&this_cpu()->backstop_tsc, deadline);
}

void cpu_set_tick(uint64_t period_us, void (*handler)(void))
{
    bool enabled = interrupts_disable();
    struct cpu *cpu = this_cpu();
    cpu->tick_period_us = period_us;
    cpu->tick_handler = handler;
    set(&cpu->tick_tsc, period_us ? timer_deadline(period_us) : 0);
    interrupts_restore(enabled);
}

void cpu_call_at(uint64_t tsc, void (*handler)(void))
{
    bool enabled = interrupts_disable();
    this_cpu()->call_handler = handler;
    set(&this_cpu()->call_tsc, tsc);
    interrupts_restore(enabled);
}

void timer_end_task(void)
{
    cpu_call_at(0, NULL);
    cpu_set_tick(0, NULL);
    timer_set_alarm(0);
}

static bool take_if_due(uint64_t *slot)
{
    bool due = *slot && cpu_tsc() >= *slot;
    if (due)
        *slot = 0;
    return due;
}

enum timer_event timer_take_interrupt(void)
{
    struct cpu *cpu = this_cpu();
    // A deadline beyond the counter's range costs an interrupt that nobody wanted.
    if (cpu->timer_too_short)
        cpu->interrupts++;
    if (take_if_due(&cpu->alarm_tsc))
        word_add(&cpu->alarms_rung, 1, RELAXED);
    enum timer_event event = TIMER_NOTHING;
    if (take_if_due(&cpu->backstop_tsc)) {
        event = TIMER_BACKSTOP;
    } else if (take_if_due(&cpu->call_tsc)) {
        event = TIMER_CALL;
    } else if (take_if_due(&cpu->tick_tsc)) {
        event = TIMER_TICK;
        cpu->tick_tsc = timer_deadline(cpu->tick_period_us);
    }
    program(cpu);
    return event;
}
