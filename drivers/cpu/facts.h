// The `machine` records of what the drivers found.
#pragma once

#include "drivers/cpu/idle.h"

// `idle` is NULL if it was not measured.
void facts_record(const struct idle_reading *idle);
