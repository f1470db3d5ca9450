// The interrupt behind alerts: one processor makes another run a handler.
// On Linux it is a signal to the processor's pinned thread.
#pragma once

#include "platform/ops.h"

// Inside a task: the calling processor's handler, until it is set to NULL or the
// task ends. It runs on the interrupted stack, with every register saved and
// interrupts held, so it must not wait for anything.
void cpu_set_alert_handler(void (*handler)(void *argument), void *argument);

// The handler sees the sender's earlier stores. Interrupts that are pending
// together are taken as one. They are not counted as disturbances.
void cpu_send_alert(unsigned cpu);

// Counts those that the calling processor has taken, with a handler or without.
const word_t *cpu_alerts_taken(void);

// Holds interrupts back until the result is given to cpu_admit_interrupts, so
// pairs nest. Linux and the model hold back only the alert's.
bool cpu_hold_interrupts(void);
void cpu_admit_interrupts(bool were_admitted);
