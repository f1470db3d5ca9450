// A change of state worked out in advance, so that making it inside a window
// costs only the writes.
#pragma once

#include "platform/registers.h"

#define STATE_WRITES_MAX 2

struct state_write {
    uint32_t msr;
    bool only_if_changed; // for a thread's profile; else even the value already there is written
    uint64_t entered, left;
};

struct state_switch {
    unsigned count;
    struct state_write writes[STATE_WRITES_MAX];
};

static inline void state_enter(const struct state_switch *change)
{
    for (unsigned i = 0; i < change->count; i++)
        msr_write(change->writes[i].msr, change->writes[i].entered);
}

// In the order of entering, which puts the duty cycle first: the next write
// then runs at full speed.
static inline void state_leave(const struct state_switch *change)
{
    for (unsigned i = 0; i < change->count; i++)
        msr_write(change->writes[i].msr, change->writes[i].left);
}
