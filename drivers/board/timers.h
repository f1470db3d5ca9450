// The board's counters of known rate, against which the TSC is measured.
#pragma once

#include "platform/base.h"

struct board_timer {
    const char *name;
    double hz;
    uint32_t mask;          // it counts up, and wraps after this value
    uint32_t (*read)(void); // may stand still for ever, where the clock is gated
};

// Each starts its counter if need be. False if the board is known to lack it.
bool timer_open_pm(struct board_timer *timer);
bool timer_open_hpet(struct board_timer *timer);
bool timer_open_pit(struct board_timer *timer);
bool timer_open_rtc(struct board_timer *timer); // whole seconds

// Stops the counters that were started, so that they cannot keep the chipset awake.
void timers_close(void);

// Ends the tick that a BIOS leaves running.
void pit_stop_tick(void);

// The date and time in the CMOS, in no particular format.
uint64_t rtc_stamp(void);
