// platform/store.h on the boot stick.
#pragma once

#include "platform/store.h"

// `image_id` is the value of the boot option `stick`, or empty. `show` writes the screen's row.
void stick_choose(const char *image_id, void (*show)(const char *state, bool working));
