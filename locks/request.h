// A critical section that one thread asks another to run.
#pragma once

#include "locks/lock.h"

struct request {
    word_t section; // 0 once it has run
    uint64_t argument;
};

ALWAYS_INLINE void request_post(struct request *request, critical_section *section, void *argument)
{
    data_write(&request->argument, (uintptr_t)argument);
    word_store(&request->section, (uintptr_t)section, RELEASE);
}

// Runs the section, if one is posted. Its owner acquires the store that clears it.
ALWAYS_INLINE bool request_serve(struct request *request, struct waiter *self)
{
    // Pairs with the store in request_post.
    critical_section *section = (critical_section *)word_load(&request->section, ACQUIRE);
    if (!section)
        return false;
    wait_over(self);
    section((void *)data_read(&request->argument));
    word_store(&request->section, 0, RELEASE);
    return true;
}
