#include "kernel/idle.h"

#include "drivers/acpi/acpi.h"
#include "drivers/board/apic.h"
#include "drivers/board/x86.h"
#include "drivers/cpu/processor.h"
#include "kernel/cpu.h"
#include "kernel/timer.h"
#include "kernel/vectors.h"
#include "platform/machine.h"
#include "platform/registers.h"

#define MSR_AMD_INT_PENDING 0xC0010055
#define INT_PENDING_ON_CMP_HALT (BIT(27) | BIT(28)) // SmiOnCmpHalt, C1eOnCmpHalt

static const struct idle_method halt = {IDLE_HLT, 0};

// The kind and its argument in one word, so that no sleeper sees half of a change.
static OWN_LINE word_t idle_method;

void cpus_set_idle(struct idle_method method)
{
    uint64_t packed = (uint64_t)method.kind << 32 | method.argument;
    if (word_swap(&idle_method, packed, SEQ_CST) == packed)
        return;
    for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++)
        cpu_wake(cpu); // or it would sleep on by the old method
}

void cpu_wake(unsigned cpu)
{
    apic_send(cpus[cpu]->apic_id, VECTOR_WAKE);
}

static struct idle_method current_method(void)
{
    const struct cpu *cpu = this_cpu();
    bool timed = cpu->alarm_tsc || cpu->backstop_tsc || cpu->tick_tsc || cpu->call_tsc;
    if (timed && !timer_runs_in_deep_sleep())
        return halt;
    uint64_t packed = word_load(&idle_method, RELAXED);
    return (struct idle_method){packed >> 32, (uint32_t)packed};
}

// AMD's erratum 400: once every core has halted, C1E stops the APIC timers, and nothing wakes the
// machine. It is why those with QUIRK_NO_ARAT have it. Firmware may turn C1E on as late as the
// switch to ACPI mode, so each HLT looks.
static void forbid_amd_c1e(void)
{
    uint64_t value;
    if (processor.vendor == VENDOR_AMD && !timer_runs_in_deep_sleep() && !machine.emulated &&
        msr_read(MSR_AMD_INT_PENDING, &value) && value & INT_PENDING_ON_CMP_HALT)
        msr_write(MSR_AMD_INT_PENDING, value & ~INT_PENDING_ON_CMP_HALT);
}

// Called with interrupts off, so that a wake-up sent since the word was read is still pending.
static void sleep_once(struct idle_method method, const word_t *word, uint64_t seen)
{
    switch (method.kind) {
    case IDLE_MWAIT:
        cpu_monitor(word);
        if (word_load(word, ACQUIRE) == seen)
            __asm__ volatile("sti; mwait" ::"a"(method.argument), "c"(method.extensions)
                             : "memory");
        break;
    case IDLE_PORT:
        // A pending interrupt ends the state though it is not taken. Old Intel chipsets stop the
        // clock a little after the read, and the second read holds the processor until then.
        // On AMD it would only add to the time that a wake-up takes.
        port_read(method.argument, 1);
        if (processor.vendor == VENDOR_INTEL && acpi_tables.pm_timer.address &&
            !acpi_tables.pm_timer.in_memory)
            port_read(acpi_tables.pm_timer.address, 4);
        __asm__ volatile("sti; nop" ::: "memory");
        break;
    default:
        forbid_amd_c1e();
        halt_until_interrupt();
    }
    interrupts_disable();
}

// Without a `method` it takes the current one each time that it lies down.
static void sleep_while(const struct idle_method *method, const word_t *word, uint64_t seen)
{
    bool enabled = interrupts_disable();
    while (word_load(word, ACQUIRE) == seen)
        sleep_once(method ? *method : current_method(), word, seen);
    interrupts_restore(enabled);
}

void cpu_sleep_while(const word_t *word, uint64_t seen)
{
    sleep_while(NULL, word, seen);
}

void cpu_sleep_in(struct idle_method method, const word_t *word, uint64_t seen)
{
    sleep_while(&method, word, seen);
}

static void sleep_us(const struct idle_method *method, uint64_t us)
{
    const word_t *rung = &this_cpu()->alarms_rung;
    uint64_t seen = word_load(rung, RELAXED);
    timer_set_alarm(timer_deadline(us));
    sleep_while(method, rung, seen);
}

void cpu_sleep_us(uint64_t us)
{
    sleep_us(NULL, us);
}

void idle_nap_us(uint64_t us)
{
    sleep_us(&halt, us);
}
