#include "bench/instruments/state_types.h"
#include "bench/window.h"

const struct state_switch *controls_wait_switch(unsigned cpu)
{
    (void)cpu;
    return NULL;
}

const struct state_switch *controls_hold_switch(unsigned cpu)
{
    (void)cpu;
    return NULL;
}

void controls_judge_phases(struct trial *trial, double wait_mhz, double hold_mhz)
{
    (void)trial, (void)wait_mhz, (void)hold_mhz;
}

static bool prepare(struct window *window)
{
    struct trial *trial = window->trial;
    if (state_asked(trial, "wait_duty") || state_asked(trial, "wait_pstate") ||
        state_asked(trial, "hold_pstate"))
        return trial_skip(trial, "state controls are not built yet");
    return true;
}

static const struct instrument state = {.prepare = prepare};
REGISTER(instruments, state);
