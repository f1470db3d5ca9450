// The states that workers enter around waiting and holding.
#pragma once

#include "bench/window.h"

// True if the trial asks for any.
bool phases_asked(const struct trial *trial);

// Works out the switches and their expectations from the state of the whole
// run, which must be in force. False after skipping or failing the trial.
bool phases_prepare(struct window *window);

void phases_finish(void);
