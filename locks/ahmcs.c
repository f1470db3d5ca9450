// Adaptive HMCS. M. Chabbi and J. Mellor-Crummey, "Contention-Conscious,
// Locality-Preserving Locks", 2016. A thread may enter the tree of hmcs.h at any
// level. Hysteresis: it starts where it did last time, one level nearer the root
// if it was alone in that queue, or one nearer its leaf if it had threads both
// ahead and behind. Fast path: if that queue and the root are both empty, it
// goes straight to the root.
//
// Departures: those of hmcs.h, and no speculation with hardware transactions.
#include "locks/define.h"
#include "locks/hmcs.h"

struct lock {
    struct hmcs_tree tree;
};

struct context {
    struct hmcs_path *path;
    unsigned level;
    bool fast, followed; // in this turn
};

static const struct tunable tunables[] = {BATCH_LIMIT_TUNABLE, {0}};

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    me->path = hmcs_join(&lock->tree, setup, thread);
    me->level = me->path ? me->path->leaf : HMCS_ROOT;
    return me->path;
}

static OUT_OF_LINE bool climb(struct hmcs_path *path, unsigned level, struct waiter *self)
{
    return hmcs_acquire(path, level, self);
}

// Releases the lock, and returns the level for the next turn.
static OUT_OF_LINE unsigned leave(struct hmcs_path *path, unsigned level, bool followed,
                                  struct waiter *self)
{
    bool leads = mcs_next(&path->node);
    hmcs_release(path, level, self);
    if (followed && leads && level < path->leaf)
        return level + 1;
    return !followed && !leads && level != HMCS_ROOT ? level - 1 : level;
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    word_t *root = &lock->tree.root.tail;
    me->fast = !word_load(&me->path->queues[me->level]->tail, RELAXED) && !word_load(root, RELAXED);
    if (unlikely(!me->fast)) {
        me->followed = climb(me->path, me->level, self);
        return;
    }
    struct mcs_node *ahead = mcs_enqueue(root, &me->path->node);
    if (unlikely(ahead))
        mcs_wait(ahead, &me->path->node, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    if (likely(me->fast))
        mcs_leave(&lock->tree.root.tail, &me->path->node, self);
    else
        me->level = leave(me->path, me->level, me->followed, self);
}

DEFINE_LOCK(.name = "ahmcs", .help = "Hierarchical MCS lock that adapts its depth to contention",
            .tunables = tunables, .numa = true, .join = join);
