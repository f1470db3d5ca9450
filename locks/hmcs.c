// The HMCS lock: see hmcs.h.
#include "locks/hmcs.h"
#include "locks/define.h"

struct lock {
    struct hmcs_tree tree;
};

struct context {
    struct hmcs_path *path;
};

static const struct tunable tunables[] = {BATCH_LIMIT_TUNABLE, {0}};

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    return (me->path = hmcs_join(&lock->tree, setup, thread));
}

// With a constant depth the compiler unrolls the levels, as the paper's templates do.
ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock;
    if (me->path->leaf == 1)
        hmcs_acquire(me->path, 1, self);
    else
        hmcs_acquire(me->path, 2, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock;
    if (me->path->leaf == 1)
        hmcs_release(me->path, 1, self);
    else
        hmcs_release(me->path, 2, self);
}

DEFINE_LOCK(.name = "hmcs", .help = "Hierarchical MCS lock", .tunables = tunables, .numa = true,
            .join = join);
