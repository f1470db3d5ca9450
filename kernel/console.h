// The kernel's side of platform/console.h's line to the host.
#pragma once

#include "drivers/board/serial.h"

// Remembers the choice, for console_start or for a panic that comes first.
void console_choose(struct serial_choice wanted);

// Opens the port, lets the records flow, and writes a `machine` record about it.
void console_start(void);

// For a panic: starts the console if need be, and ends a line that was cut short.
void console_rescue(void);
