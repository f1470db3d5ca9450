// The last line of a lock's file. Each macro takes members of struct
// lock_type, builds the measuring loops around the file's inline functions,
// and registers the lock.
#pragma once

#include "locks/loop.h"

// For a file with acquire and release.
#define DEFINE_LOCK(...) \
    static const struct lock_steps own_steps = {.acquire = acquire, .release = release}; \
    DEFINE_LOOPS(__VA_ARGS__)

// For one that also has read_acquire and read_release.
#define DEFINE_READER_WRITER_LOCK(...) \
    static const struct lock_steps own_steps = {.acquire = acquire, \
                                                .release = release, \
                                                .read_acquire = read_acquire, \
                                                .read_release = read_release}; \
    DEFINE_LOOPS(__VA_ARGS__)

// For one that has execute.
#define DEFINE_DELEGATION_LOCK(...) \
    static const struct lock_steps own_steps = {.execute = execute}; \
    DEFINE_LOOPS(__VA_ARGS__)

#define DEFINE_LOOP(name, loop, ...) \
    static void name(struct worker *worker) \
    { \
        struct context me = *worker->context; \
        loop(worker, &me, &own_steps, ##__VA_ARGS__); \
        *worker->context = me; \
    }

// A function each, so that no loop's needs take registers from another.
#define DEFINE_OWN_LOOPS \
    DEFINE_LOOP(run_pausing, loop_bare, ONLY_PAUSES) \
    DEFINE_LOOP(run_spinning, loop_bare, ONLY_SPINS) \
    DEFINE_LOOP(run_by_policy, loop_bare, BY_POLICY) \
    DEFINE_LOOP(run_waking, loop_bare, BY_POLICY_WITH_WAKES) \
    DEFINE_LOOP(run_sections, loop_sections) \
    static const struct lock_loops own_loops = {.bare = {[ONLY_PAUSES] = run_pausing, \
                                                         [ONLY_SPINS] = run_spinning, \
                                                         [BY_POLICY] = run_by_policy, \
                                                         [BY_POLICY_WITH_WAKES] = run_waking}, \
                                                .sections = run_sections}

// Only GCC can tell members from padding. Elsewhere every byte counts as a member's.
#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING(object) __builtin_clear_padding(object)
#else
#define CLEAR_PADDING(object) (void)(object)
#endif

#define DEFINE_TYPE(...) \
    static void clear_padding(struct lock *lock) \
    { \
        CLEAR_PADDING(lock); \
    } \
    static const struct lock_type own_type = {.file = THIS_FILE, \
                                              .lock_bytes = sizeof(struct lock), \
                                              .context_bytes = sizeof(struct context), \
                                              .steps = &own_steps, \
                                              .clear_padding = clear_padding, \
                                              .loops = &own_loops, \
                                              __VA_ARGS__}; \
    REGISTER(locks, own_type)

#define DEFINE_LOOPS(...) \
    DEFINE_OWN_LOOPS; \
    DEFINE_TYPE(__VA_ARGS__)
