// The scheduler's data, shared by scheduler.c and pool.c.
#pragma once

#include "kernel/threads/power_profile.h"
#include "platform/ops.h"

#define THREAD_STACK_BYTES 16384

struct thread {
    OWN_LINE word_t permit;
    word_t joiner;       // 0, the thread that waits for it, or THREAD_ENDED
    struct thread *next; // in the one queue or list that it is on
    unsigned cpu;
    void *stack, *saved_sp;
    void (*function)(void *argument);
    void *argument;
    struct power_profile profile;
    uint64_t state_changes;
};

// Only `inbox` and `idle` are touched by other processors.
struct scheduler {
    OWN_LINE word_t inbox; // threads made ready, the newest first
    word_t idle;

    OWN_LINE struct thread *running;
    struct thread *first_ready, *last_ready;
    struct thread *spares;
    // A thread that ended or is moving cannot be handed on while we run on its stack.
    struct thread *ended, *moving;
    // Raised while preemption is off; a tick then only leaves a note.
    volatile unsigned busy;
    volatile bool tick_owed;
    bool lent_root; // root's stack was resumed only to idle on
    struct state_in_force state;

    struct thread root; // the task itself
    struct thread *pool;
    unsigned pool_size;
};

extern struct scheduler **schedulers; // by processor; NULL outside the job
extern uint64_t thread_timeslice_us;
