// The kernel's side of the sleeping in platform/cpus.h.
#pragma once

#include "platform/base.h"

// As cpu_sleep_us, but in HLT whatever the idle method, for a caller that must wake on time.
void idle_nap_us(uint64_t us);
