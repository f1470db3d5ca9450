// The kernel's side of cpus_run.
#pragma once

#include "kernel/vectors.h"

// The life of every processor but the first.
_Noreturn void jobs_serve(void);

// For the trap handler. Each may change the frame so that it abandons the task under way.
// False means that the trap has nothing to do with a job.
bool jobs_take_nmi(struct trap_frame *frame);
bool jobs_take_crash(struct trap_frame *frame);
void jobs_take_backstop(struct trap_frame *frame);
