#include "locks/wait.h"

#define TURNS_IN_A_LONG_WAIT 1024

void waiter_init(struct waiter *self, const struct wait_setup *setup,
                 const struct state_switch *wait_switch)
{
    const struct wait_policy *policy = setup->policy;
    *self = (struct waiter){
        .batch = 1,
        .wakes = policy->wake && (!policy->takes_cstate || setup->sleep_needs_ipi),
        .tracked = wait_switch || setup->patience_ticks || policy->timed,
        .relax = policy->relax,
        .setup = setup,
        .wait_switch = wait_switch,
    };
}

static void enter_state(struct waiter *self)
{
    if (self->wait_switch) {
        state_enter(self->wait_switch);
        self->state_changes++;
    }
    if (self->wait_cycles)
        self->cycles_at_start = frequency_read();
}

void wait_finish(struct waiter *self)
{
    self->waiting = false;
    if (self->patient) {
        self->patient = false;
        return;
    }
    if (self->wait_cycles)
        frequency_add_since(self->wait_cycles, self->cycles_at_start);
    if (self->wait_switch) {
        state_leave(self->wait_switch);
        self->state_changes++;
    }
}

// Notes that the thread waits. True while it is still to spin in its usual state.
static bool keep_track(struct waiter *self)
{
    const struct wait_setup *setup = self->setup;
    if (!self->waiting) {
        self->waiting = true;
        self->patient = setup->patience_ticks;
        if (self->patient || setup->policy->timed)
            self->began = cpu_tsc();
        if (!self->patient)
            enter_state(self);
    } else if (self->patient && cpu_tsc() - self->began >= setup->patience_ticks) {
        self->patient = false;
        enter_state(self);
    }
    return self->patient;
}

// A batch was sized by how fast operations went so far. If they slow down, it
// must not run on far past the deadline.
ALWAYS_INLINE void count_turn(struct waiter *self, unsigned turns)
{
    if (unlikely(turns % TURNS_IN_A_LONG_WAIT == 0))
        self->batch = 0;
}

void wait_once(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    const struct wait_setup *setup = self->setup;
    if (self->tracked && keep_track(self)) {
        cpu_spin_until(word, seen, self->relax, self->began + setup->patience_ticks);
    } else if (setup->policy->busy) {
        cpu_spin(word, seen, self->relax);
        count_turn(self, ++self->turns);
    } else {
        self->batch = 0;
        setup->policy->wait(self, word, seen, place);
    }
}

uint64_t wait_briefly(struct waiter *self, const word_t *word, uint64_t seen)
{
    enum relax relax = self->relax;
    uint64_t value;
    for (unsigned turns = 1; (value = word_load(word, ACQUIRE)) == seen; turns++) {
        cpu_spin(word, seen, relax);
        count_turn(self, turns);
    }
    return value;
}

uint64_t wait_while(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    if (!self->tracked && self->setup->policy->busy)
        return wait_briefly(self, word, seen);
    uint64_t value;
    while ((value = word_load(word, ACQUIRE)) == seen)
        wait_once(self, word, seen, place);
    return value;
}

uint64_t wait_at_most(struct waiter *self, const word_t *word, uint64_t seen, uint64_t ticks)
{
    uint64_t deadline = cpu_tsc() + ticks, value;
    while ((value = word_load(word, ACQUIRE)) == seen && cpu_tsc() < deadline) {
        bool patient = self->tracked && keep_track(self);
        uint64_t until =
            patient ? MIN(deadline, self->began + self->setup->patience_ticks) : deadline;
        cpu_spin_until(word, seen, self->relax, until);
        count_turn(self, ++self->turns);
    }
    return value;
}

void back_off(struct waiter *self, uint64_t ticks)
{
    if (self->tracked)
        keep_track(self);
    cpu_delay(ticks, self->relax);
    count_turn(self, ++self->turns);
}

void wake_waiters(struct waiter *self, const word_t *word)
{
    self->setup->policy->wake(self->setup, word);
}
