#include "host/native/model/alert_ipi.h"

#include "host/native/model/plants.h"
#include "host/native/model/sleep.h"
#include "host/native/model/ticks.h"
#include "host/native/model/transactions.h"
#include "platform/alert_ipi.h"

#define SHORTEST_STEP_PS 20000

void cpu_set_alert_handler(void (*handler)(void *argument), void *argument)
{
    self->alert.handler = handler;
    self->alert.argument = argument;
}

void cpu_send_alert(unsigned cpu)
{
    NOTE_POSITION();
    spend(plants.msr_write_cycles);
    catch_up();
    struct thread *target = &model.threads[cpu];
    if (target->alert.pending)
        return;
    target->alert.pending = true;
    target->alert.arrives_ps = now_ps + interrupt_latency_ps();
    if (target->blocked != NOT_BLOCKED && !target->alert.held)
        timeline_resume(target, target->alert.arrives_ps);
}

const word_t *cpu_alerts_taken(void)
{
    return &self->alert.taken;
}

bool cpu_hold_interrupts(void)
{
    bool were_admitted = !self->alert.held;
    self->alert.held = true;
    return were_admitted;
}

void cpu_admit_interrupts(bool were_admitted)
{
    self->alert.held = !were_admitted;
}

void alert_take(void)
{
    transaction_interrupt();
    catch_up();
    self->alert.pending = false;
    self->alert.held = true;
    self->monitored = NULL;
    spend(plants.alert_cycles);
    self->alert.taken.value++;
    if (self->alert.handler)
        self->alert.handler(self->alert.argument);
    self->alert.held = false;
}

// No step is longer than an interrupt's way, so none that is sent meanwhile is taken late.
void alert_spend(double cycles)
{
    while (cycles > 0) {
        catch_up();
        uint64_t end_ps =
            MIN(alert_due_ps(), now_ps + MAX(interrupt_latency_ps(), SHORTEST_STEP_PS));
        double free_ps = (double)(MAX(end_ps, now_ps) - now_ps);
        double part = MIN(cycles, free_ps / self->core->ps_per_cycle + 1);
        tick_spend(part);
        cycles -= part;
    }
}

void alert_forget(struct thread *thread)
{
    thread->alert = (struct alert_state){.taken = thread->alert.taken};
}
