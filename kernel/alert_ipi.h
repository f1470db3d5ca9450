// The kernel's side of platform/alert_ipi.h.
#pragma once

#include "platform/alert_ipi.h"

// For the trap handler.
void alert_ipi_take(void);
