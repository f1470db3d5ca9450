// Running a function that may hang or crash, and getting the thread back.
#pragma once

#include <pthread.h>

#include "platform/cpus.h"

// Once, before any thread starts.
void abandon_install(void);

// Calls the task on this thread, and says how it ended.
struct cpu_stop run_abandonable(void (*task)(void *argument), void *argument);

// Makes a thread leave run_abandonable. It has no effect on one that is not
// inside, so the caller repeats it until the thread reports back.
void abandon(pthread_t thread);
