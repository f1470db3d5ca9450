// A pass after the window whose own numbers go into the row. No instrument sees it.
#pragma once

#include "bench/window.h"

// As window_pass, for the point's `duration`. The SMIs and interrupts that
// disturb it are added to the row's counts and flags. With `injecting`, the
// point's own SMIs or stalls go on in it.
bool audited_pass(struct window *window, load_function *load, bool injecting);
