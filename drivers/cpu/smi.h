// Counting system management interrupts.
#pragma once

#include "platform/base.h"

void smi_discover(void);

// What counts them here; NULL if nothing does.
const char *smi_counter_name(void);

// Makes smi_count work until power_restore. Processor 0 calls it, outside a
// task. False if there is no counter.
bool smi_prepare(void);

// The calling processor's count. Subtract two of them modulo 2^32.
uint32_t smi_count(void);
