// Processors that join a window's workers because of where they lie. Each
// function puts them after the present workers, or skips the trial.
#pragma once

#include "bench/window.h"

// An SMT sibling for each of the first `count` workers.
bool neighbours_add_siblings(struct window *window, unsigned count);

// A processor on a core without workers, in the first worker's package if there is one.
bool neighbours_add_core(struct window *window);
