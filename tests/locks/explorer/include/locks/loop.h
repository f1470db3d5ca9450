// Takes the place of the measuring loop, so that the explorer links the locks alone.
#pragma once

#include "locks/lock.h"

struct worker {
    struct context *context;
};

#define loop_bare(worker, me, steps, manner) (void)0
#define loop_sections(worker, me, steps) (void)0
