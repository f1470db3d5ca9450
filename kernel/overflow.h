#pragma once

#include "platform/overflow.h"

// For the trap handler, at VECTOR_OVERFLOW.
void overflow_take_interrupt(void);
