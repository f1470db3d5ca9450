// Power, energy and heat.
#pragma once

#include "host/native/model/model.h"

#pragma GCC visibility push(hidden)

// energy.c
// Applies the power law again, after a change of state or speed.
void energy_update_core(struct core *core);
void energy_update_package(struct package *package);

// As of the counters' last step.
double core_joules(struct core *core);
double cores_joules(struct package *package);
double package_joules(struct package *package);
double steady_joules(double watts);

// heat.c
void heat_init(void);

#pragma GCC visibility pop
