// Exceptions and interrupts.
#pragma once

#include "kernel/vectors.h"

// Loads the interrupt descriptor table on the calling processor.
void traps_load(void);

// An exception's mnemonic and name, for messages.
const char *trap_name(uint64_t vector);
