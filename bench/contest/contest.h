// A contest: threads that take one lock over and over. This builds it from a
// point of the `locks` experiment, and runs it as a window's load.
#pragma once

#include "bench/window.h"
#include "locks/loop.h"

#define LOCK_PLACES 512 // for `lock_line`
#define LINES_MAX 4096
// How much longer than planned a section can take at the slowest duty and P-state.
#define SLOWDOWN_MAX 64

struct contest {
    struct window window;
    const struct lock_type *type;
    struct lock_setup setup;
    struct wait_setup waiting;
    struct lock *lock;
    struct protected_data *data;
    unsigned lock_node;
    unsigned threads;
    unsigned first_client; // 1 if thread 0 is the lock's server
    struct worker **workers;
    uint64_t *measured_ops; // by thread
    uint64_t *measured_changes;
    struct profile **profiles; // by thread, while a profile is taken
    OWN_LINE word_t clients_done;
};

// How long the threads may go on past a deadline, at full speed.
uint64_t contest_tail_us(const struct trial *trial);

// Chooses the processors and checks that the point makes sense here.
bool contest_plan(struct contest *contest, struct trial *trial);

// After window_prepare: makes the lock, its data and the workers.
bool contest_build(struct contest *contest);

// Runs one thread for a spell; `loop` is what it does if it is a client.
void contest_spell(struct contest *contest, const struct spell *spell,
                   void (*loop)(struct contest *contest, unsigned thread, const struct spell *));

// Fails the trial if any two critical sections have overlapped so far.
bool contest_check_exclusion(struct contest *contest);

static inline unsigned contest_cpu(const struct contest *contest, unsigned thread)
{
    return contest->window.cpus[thread % contest->window.cpu_count];
}
