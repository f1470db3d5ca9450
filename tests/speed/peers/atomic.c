// No locks, but what one atomic costs: after another, and in a chain of dependent work.
#include "tests/speed/peers/peer.h"

// Each step needs the result of the one before, which stays 0.
ALWAYS_INLINE void work(struct own *me)
{
    __asm__ volatile(".rept 20; imul %0, %0; .endr" : "+r"(me->number));
}

ALWAYS_INLINE void atomic(struct arena *arena, struct own *me)
{
    me->number = __atomic_fetch_add(&arena->lock[me->number].words[0], 0, __ATOMIC_ACQ_REL);
}

DEFINE_PEER(atomic, atomic(arena, me), (void)0, .name = "atomic");
DEFINE_PEER(work, work(me), (void)0, .name = "work");
DEFINE_PEER(work_atomic, (work(me), atomic(arena, me)), (void)0, .name = "work-atomic");
