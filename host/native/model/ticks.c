#include "host/native/model/ticks.h"

#include "host/native/model/plants.h"
#include "host/native/model/transactions.h"
#include "platform/smi_source.h"

// Before a change: forgets what was cancelled through tick_ps.
static void drop_cancelled(void)
{
    if (self->tick_ps == NEVER) {
        self->periodic_ps = self->call_ps = NEVER;
        self->in_call = false;
    }
}

// A call's handler runs with interrupts off.
static void set_timer(void)
{
    self->tick_ps = self->in_call ? NEVER - 1 : MIN(self->periodic_ps, self->call_ps);
}

void cpu_call_at(uint64_t tsc, void (*handler)(void))
{
    NOTE_POSITION();
    spend(plants.msr_write_cycles);
    drop_cancelled();
    self->call_ps = tsc ? time_of_tsc(tsc) : NEVER;
    self->call_handler = handler;
    set_timer();
}

static void call_take(void)
{
    self->call_ps = NEVER;
    self->in_call = true;
    set_timer();
    self->call_handler();
    self->in_call = false;
    set_timer();
}

void cpu_set_tick(uint64_t period_us, void (*handler)(void))
{
    NOTE_POSITION();
    spend(plants.msr_write_cycles);
    self->tick_period_ps = ps_from_ns((double)period_us * 1000);
    drop_cancelled();
    self->periodic_ps = period_us ? now_ps + ahead_ps + self->tick_period_ps : NEVER;
    self->tick_handler = handler;
    set_timer();
}

void tick_take(void)
{
    transaction_interrupt();
    spend(plants.tick_cycles);
    if (now_ps + ahead_ps >= self->call_ps) {
        call_take();
        return;
    }
    // Ticks that were missed are not made up for.
    uint64_t late_ps = now_ps + ahead_ps - self->periodic_ps;
    self->periodic_ps += (late_ps / self->tick_period_ps + 1) * self->tick_period_ps;
    set_timer();
    self->tick_handler();
}

void tick_spend(double cycles)
{
    while (cycles > 0) {
        uint64_t time_ps = now_ps + ahead_ps;
        double free_ps = (double)(MAX(self->tick_ps, time_ps) - time_ps);
        double part = MIN(cycles, free_ps / self->core->ps_per_cycle + 1);
        spend(part);
        cycles -= part;
        tick_take_if_due();
    }
}
