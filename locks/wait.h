// How a lock waits. It calls wait_once() or wait_while() on the word that it
// watches, and wake() after each store that may end another thread's wait.
// The policy behind them, and any change of power state, is the plan's choice.
#pragma once

#include "drivers/cpu/frequency.h"
#include "locks/tunable.h"
#include "platform/cpus.h"
#include "platform/thread.h"

// A wait's hint is how many threads will hold the lock first, if the lock knows.
#define PLACE_UNKNOWN 0

// Each way of waiting leaves the name of the file that it is compiled into in a list, and no
// instruction. A lock whose file is not listed takes no part in the policies.
#ifndef THIS_FILE
#define THIS_FILE __BASE_FILE__
#endif
#define NOTE_THAT_THIS_FILE_WAITS() \
    __asm__ __inline__(".pushsection waiting_files, \"a\"; .asciz \"" THIS_FILE "\"; .popsection" :)

struct waiter;
struct wait_setup;

// One file in locks/waiting/, ending with REGISTER(waits, its_declaration).
struct wait_policy {
    const char *name;
    const char *help;
    const struct tunable *tunables;
    enum relax relax; // for back-off, and for spinning before the policy takes over
    bool busy;        // it only spins
    bool takes_cstate;
    bool gives_way;      // to other threads on its processor
    bool lists_sleepers; // so wake() must look for them
    bool interrupted;    // it waits for an interrupt of its processor
    bool timed;          // it reads waiter.began
    bool adapts;         // it needs wait_setup.ways, and enters the waiting state itself

    // Why this machine cannot do it; NULL if it can. Optional.
    const char *(*unusable)(void);
    // Waits once. It may return early.
    void (*wait)(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place);
};

DECLARE_LIST(struct wait_policy, waits);

// A way of waiting that an adapting policy can pick.
struct wait_way {
    enum { WAY_SPIN, WAY_SLOW, WAY_SLEEP } kind;
    struct idle_method sleep;
    uint64_t cost_ticks; // how much later than a spinning thread it is back at full speed
};

#define WAYS_MAX 16

// What all the threads of a point share.
struct wait_setup {
    const struct wait_policy *policy;
    uint64_t tunables[TUNABLES_MAX]; // in the policy's order; times in TSC ticks
    struct idle_method sleep;        // the point's `cstate` and `interrupt_break`
    bool sleep_needs_ipi;            // a store alone may not end a sleep
    uint64_t patience_ticks;         // `wait_after`
    struct sleepers *sleepers;
    const struct state_switch *const *state; // by processor; NULL if waiting changes none
    struct wait_way ways[WAYS_MAX];
    unsigned way_count;
};

// A byte, since it shares a word with the waiter's flags.
enum __attribute__((packed)) manner {
    ONLY_PAUSES,
    ONLY_SPINS,
    BY_POLICY,
    BY_POLICY_WITH_WAKES, // wake() has work to do
    MANNERS
};

// One for each thread.
struct waiter {
    uint64_t batch; // operations until the loop next reads the clock; a long wait ends it
    enum manner manner;
    bool busy;    // the policy only spins
    bool tracked; // the start and the end of waiting matter
    bool waiting;
    bool patient;  // still within `wait_after`
    bool in_state; // the waiting state has been entered
    enum relax relax;
    unsigned turns;
    unsigned calls, calls_allowed; // of the policy in this batch, and how many end it
    const struct wait_setup *setup;
    uint64_t began;

    struct cycle_counts *wait_cycles; // if set, adds up the time in the waiting state
    struct cycle_counts cycles_at_start;

    // For an adapting policy: recent means, the way of this wait, and a count of waits by way.
    uint64_t hold_ticks, wait_ticks;
    unsigned way;
    uint64_t waits_by_way[WAYS_MAX];
};

void waiter_init(struct waiter *self, const struct wait_setup *setup);

// From now on its time in the waiting state is added to `cycles`.
void waiter_meter(struct waiter *self, struct cycle_counts *cycles);

// Tells an adapting policy how long the thread just kept others waiting.
void waiter_note_hold(struct waiter *self, uint64_t ticks);

// For a policy that adapts. Entering twice does nothing.
void wait_enter_state(struct waiter *self);

// Plain spinning is inline, as a lock's authors would have it. These two do the rest.
void wait_once_by_policy(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place);
uint64_t wait_while_by_policy(struct waiter *self, const word_t *word, uint64_t seen,
                              uint64_t place);

// The compiler is told that the manner never changes. That lets the measuring loop ask once, before
// it starts: a load after each release can add a sixth to a test-and-set. So a function that calls
// waiter_init or waiter_meter must leave waiting and waking to functions that it cannot inline.
__attribute__((const)) enum manner waiter_manner(const struct waiter *self);

#define TURNS_IN_A_LONG_WAIT 1024

// A batch was sized by how fast operations went so far. If they slow down, it
// must not run on far past the deadline.
ALWAYS_INLINE void waiter_count_turn(struct waiter *self)
{
    // A mask, since a second branch in a spin changes how the first is predicted.
    self->batch &= -(uint64_t)(++self->turns % TURNS_IN_A_LONG_WAIT != 0);
}

// The same for a whole wait, of so many turns.
ALWAYS_INLINE void waiter_count_spin(struct waiter *self, uint64_t turns)
{
    if (unlikely(turns >= TURNS_IN_A_LONG_WAIT))
        self->batch = 0;
}

// Both are for a word that was `seen` just now.
ALWAYS_INLINE uint64_t spin_for_change(struct waiter *self, const word_t *word, uint64_t seen,
                                       enum relax relax)
{
    uint64_t value, turns = 0;
    do {
        cpu_spin(word, seen, relax);
        turns++;
    } while ((value = word_load(word, ACQUIRE)) == seen);
    waiter_count_spin(self, turns);
    return value;
}

ALWAYS_INLINE uint64_t spin_for_bits(struct waiter *self, const word_t *word, uint64_t seen,
                                     uint64_t mask, uint64_t wanted, enum relax relax)
{
    uint64_t turns = 0;
    do {
        cpu_spin(word, seen, relax);
        turns++;
    } while (((seen = word_load(word, ACQUIRE)) & mask) != wanted);
    waiter_count_spin(self, turns);
    return seen;
}

ALWAYS_INLINE enum relax waiter_relax(const struct waiter *self)
{
    enum manner manner = waiter_manner(self);
    return manner == ONLY_PAUSES ? RELAX_PAUSE : manner == ONLY_SPINS ? RELAX_NONE : self->relax;
}

// Waits for the word to change from `seen`, but may return early: the caller
// looks again. Under `spin` it returns at once.
ALWAYS_INLINE void wait_once(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    if (likely(waiter_manner(self) < BY_POLICY)) {
        waiter_count_turn(self);
        cpu_spin(word, seen, waiter_relax(self));
    } else {
        NOTE_THAT_THIS_FILE_WAITS();
        wait_once_by_policy(self, word, seen, place);
    }
}

// For a word that was `seen` just now: waits until it is not, and returns it, loaded with ACQUIRE.
ALWAYS_INLINE uint64_t wait_for_change(struct waiter *self, const word_t *word, uint64_t seen,
                                       uint64_t place)
{
    if (likely(waiter_manner(self) == ONLY_PAUSES))
        return spin_for_change(self, word, seen, RELAX_PAUSE);
    if (waiter_manner(self) == ONLY_SPINS)
        return spin_for_change(self, word, seen, RELAX_NONE);
    NOTE_THAT_THIS_FILE_WAITS();
    return wait_while_by_policy(self, word, seen, place);
}

#define WHOLE_WORD UINT64_MAX

// The same, for a caller that waits again until the bits of `mask` are `wanted`, as in `seen` they
// are not. A plain spin goes on until then, so that it is one loop. A policy may return sooner.
ALWAYS_INLINE uint64_t wait_toward(struct waiter *self, const word_t *word, uint64_t seen,
                                   uint64_t mask, uint64_t wanted, uint64_t place)
{
    if (likely(waiter_manner(self) == ONLY_PAUSES))
        return spin_for_bits(self, word, seen, mask, wanted, RELAX_PAUSE);
    if (waiter_manner(self) == ONLY_SPINS)
        return spin_for_bits(self, word, seen, mask, wanted, RELAX_NONE);
    return wait_for_change(self, word, seen, place);
}

// As wait_for_change, but it looks first.
ALWAYS_INLINE uint64_t wait_while(struct waiter *self, const word_t *word, uint64_t seen,
                                  uint64_t place)
{
    uint64_t value = word_load(word, ACQUIRE);
    return likely(value != seen) ? value : wait_for_change(self, word, seen, place);
}

// As wait_while, for a store that a running thread is just about to make, such as
// the link to its queue node. It only spins, changes no state and needs no wake().
ALWAYS_INLINE uint64_t wait_briefly(struct waiter *self, const word_t *word, uint64_t seen)
{
    uint64_t value = word_load(word, ACQUIRE);
    return value != seen ? value : spin_for_change(self, word, seen, waiter_relax(self));
}

// Spins until the word is not `seen` or `ticks` have passed, and returns it.
uint64_t wait_at_most(struct waiter *self, const word_t *word, uint64_t seen, uint64_t ticks);

// Lets `ticks` of the TSC pass. It counts as waiting.
void back_off(struct waiter *self, uint64_t ticks);

// The same for a delay that is counted in PAUSEs, whatever the policy.
void back_off_pauses(struct waiter *self, unsigned pauses);

#define NOTING(call) \
    ({ \
        NOTE_THAT_THIS_FILE_WAITS(); \
        call; \
    })
#define wait_at_most(...) NOTING(wait_at_most(__VA_ARGS__))
#define back_off(...) NOTING(back_off(__VA_ARGS__))
#define back_off_pauses(...) NOTING(back_off_pauses(__VA_ARGS__))

// For a lock that sleeps by design, as with a futex. `block` parks the thread
// while the word is `seen`, or sleeps by the policy if that is a way to sleep;
// it may return early, and gives false if the word changed before it could park.
// After a store, `unblock` wakes at least `most` of the threads blocked on the
// word, or all that there are.
bool block(struct waiter *self, const word_t *word, uint64_t seen);
void unblock(struct waiter *self, const word_t *word, unsigned most);

// For a policy: parks the thread. False if the word left `seen` before it could.
bool wait_parked(struct waiter *self, const word_t *word, uint64_t seen);

// Lets another thread on this processor run, if one is ready.
void give_way(struct waiter *self);

#define WAKE_ALL (~0U)

void wake_waiters(struct waiter *self, const word_t *word, unsigned most);

// Where any one waiter will do. Those that watch the word themselves all see it anyway.
ALWAYS_INLINE void wake_some(struct waiter *self, const word_t *word, unsigned most)
{
    if (unlikely(waiter_manner(self) == BY_POLICY_WITH_WAKES))
        wake_waiters(self, word, most);
}

ALWAYS_INLINE void wake(struct waiter *self, const word_t *word)
{
    wake_some(self, word, WAKE_ALL);
}

void wait_finish(struct waiter *self);

// Undoes the waiting state. The measuring loop does it when acquire returns; a
// delegation lock does it itself before it runs critical sections.
ALWAYS_INLINE void wait_over(struct waiter *self)
{
    // The second test lets a loop that only spins drop the first.
    if (unlikely(self->waiting) && waiter_manner(self) >= BY_POLICY)
        wait_finish(self);
}
