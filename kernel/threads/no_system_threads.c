// Where this scheduler runs, there is no operating system with threads of its own.
#include "platform/thread_library.h"

const struct thread_library *const system_threads = NULL;
