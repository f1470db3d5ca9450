#include "host/native/model/ticks.h"

#include "host/native/model/plants.h"
#include "host/native/model/transactions.h"

void cpu_set_tick(uint64_t period_us, void (*handler)(void))
{
    NOTE_POSITION();
    spend(plants.msr_write_cycles);
    self->tick_period_ps = ps_from_ns((double)period_us * 1000);
    self->tick_ps = period_us ? now_ps + ahead_ps + self->tick_period_ps : NEVER;
    self->tick_handler = handler;
}

void tick_take(void)
{
    transaction_interrupt();
    spend(plants.tick_cycles);
    // Ticks that were missed are not made up for.
    uint64_t late_ps = now_ps + ahead_ps - self->tick_ps;
    self->tick_ps += (late_ps / self->tick_period_ps + 1) * self->tick_period_ps;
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
