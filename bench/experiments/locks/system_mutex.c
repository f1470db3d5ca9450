#include "bench/experiments/locks/system_mutex.h"

#include <string.h>

#include "bench/param.h"
#include "locks/define.h"
#include "platform/thread_library.h"

struct lock {
    struct library_object mutex;
};

struct context {
    char unused;
};

// The library's waits do not end a batch, but the next batch is sized by what this one took.
ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    system_threads->lock(&lock->mutex, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    system_threads->unlock(&lock->mutex, self);
}

static void clear_padding(struct lock *lock)
{
    size_t used = system_threads->mutex_bytes;
    memset(lock->mutex.bytes + used, 0, sizeof lock->mutex.bytes - used);
}

static const struct lock_steps own_steps = {.acquire = acquire, .release = release};

DEFINE_OWN_LOOPS;

const struct lock_type *system_mutex(void)
{
    static const struct lock_type type = {
        .name = SYSTEM_MUTEX,
        .blocks = true,
        .roams = true,
        .lock_bytes = sizeof(struct lock),
        .context_bytes = sizeof(struct context),
        .steps = &own_steps,
        .clear_padding = clear_padding,
        .loops = &own_loops,
    };
    return system_threads ? &type : NULL;
}
