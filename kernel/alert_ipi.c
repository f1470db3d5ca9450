#include "kernel/alert_ipi.h"

#include "drivers/board/apic.h"
#include "drivers/board/x86.h"
#include "kernel/cpu.h"

void cpu_set_alert_handler(void (*handler)(void *argument), void *argument)
{
    bool enabled = interrupts_disable();
    this_cpu()->alert_handler = handler;
    this_cpu()->alert_argument = argument;
    interrupts_restore(enabled);
}

void cpu_send_alert(unsigned cpu)
{
    apic_send(cpus[cpu]->apic_id, VECTOR_ALERT);
}

const word_t *cpu_alerts_taken(void)
{
    return &this_cpu()->alerts_taken;
}

bool cpu_hold_interrupts(void)
{
    return interrupts_disable();
}

void cpu_admit_interrupts(bool were_admitted)
{
    interrupts_restore(were_admitted);
}

static void run_handler(void)
{
    struct cpu *cpu = this_cpu();
    word_store(&cpu->alerts_taken, word_load(&cpu->alerts_taken, RELAXED) + 1, RELAXED);
    if (cpu->alert_handler)
        cpu->alert_handler(cpu->alert_argument);
}

void alert_ipi_take(void)
{
    apic_end_interrupt();
    cpu_call_saving_vectors(run_handler);
}
