// The kernel's side of platform/console.h's screen: a few fixed rows above a scrolling log.
#pragma once

#include "platform/base.h"

void display_start(void);
void display_serial(const char *description, bool working);
void display_stick(const char *state, bool working);

// Says, where the progress will stand, how far the start has come, for a machine that hangs there.
void display_stage(const char *stage);

void display_panic(const char *message, unsigned cpu, const uint64_t *backtrace, size_t depth);
