#include "locks/wait.h"

#include "locks/waiting/sleepers.h"

// About one PAUSE.
#define TICKS_IN_A_TURN 64

// These are the functions behind the macros.
#undef wait_at_most
#undef back_off
#undef back_off_pauses

void waiter_init(struct waiter *self, const struct wait_setup *setup)
{
    *self = (struct waiter){
        .batch = 1,
        .busy = setup->policy->busy,
        .tracked = setup->state || setup->patience_ticks || setup->policy->timed,
        .relax = setup->policy->relax,
        .setup = setup,
    };
    if (setup->policy->lists_sleepers || setup->sleep_needs_ipi)
        self->manner = BY_POLICY_WITH_WAKES;
    else if (!self->busy || self->tracked)
        self->manner = BY_POLICY;
    else
        self->manner = self->relax == RELAX_PAUSE ? ONLY_PAUSES : ONLY_SPINS;
}

void waiter_meter(struct waiter *self, struct cycle_counts *cycles)
{
    self->wait_cycles = cycles;
    self->tracked = true;
    self->manner = MAX(self->manner, BY_POLICY);
}

// A mean in which the last eight or so count.
static uint64_t running_mean(uint64_t mean, uint64_t latest)
{
    return mean ? (7 * mean + latest) / 8 : latest;
}

void waiter_note_hold(struct waiter *self, uint64_t ticks)
{
    self->hold_ticks = running_mean(self->hold_ticks, ticks);
}

void wait_enter_state(struct waiter *self)
{
    if (self->in_state)
        return;
    self->in_state = true;
    if (self->setup->state)
        thread_set_state(STATE_OF_PHASE, self->setup->state);
    if (self->wait_cycles)
        self->cycles_at_start = frequency_read();
}

void wait_finish(struct waiter *self)
{
    if (self->in_state && self->wait_cycles)
        frequency_add_since(self->wait_cycles, self->cycles_at_start);
    if (self->in_state && self->setup->state)
        thread_set_state(STATE_OF_PHASE, NULL);
    if (self->setup->policy->adapts) {
        self->wait_ticks = running_mean(self->wait_ticks, cpu_tsc() - self->began);
        self->waits_by_way[self->way]++;
        self->way = 0;
    }
    self->waiting = self->in_state = false;
}

// Notes that the thread waits. True while it is still to spin in its usual state.
static bool keep_track(struct waiter *self)
{
    const struct wait_setup *setup = self->setup;
    if (!self->waiting) {
        self->waiting = true;
        self->patient = setup->patience_ticks;
        if (setup->policy->timed)
            self->turns = 0;
        if (self->patient || setup->policy->timed)
            self->began = cpu_tsc();
    } else if (self->patient) {
        self->patient = cpu_tsc() - self->began < setup->patience_ticks;
    }
    if (!self->patient && !setup->policy->adapts)
        wait_enter_state(self);
    return self->patient;
}

void wait_once_by_policy(struct waiter *self, const word_t *word, uint64_t seen, uint64_t place)
{
    const struct wait_setup *setup = self->setup;
    if (self->tracked && keep_track(self)) {
        cpu_spin_until(word, seen, self->relax, self->began + setup->patience_ticks);
    } else if (self->busy) {
        cpu_spin(word, seen, self->relax);
        waiter_count_turn(self);
    } else {
        if (++self->calls >= self->calls_allowed)
            self->batch = 0;
        setup->policy->wait(self, word, seen, place);
    }
}

uint64_t wait_while_by_policy(struct waiter *self, const word_t *word, uint64_t seen,
                              uint64_t place)
{
    uint64_t value;
    do
        wait_once_by_policy(self, word, seen, place);
    while ((value = word_load(word, ACQUIRE)) == seen);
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
        waiter_count_turn(self);
    }
    return value;
}

void back_off(struct waiter *self, uint64_t ticks)
{
    if (self->tracked)
        keep_track(self);
    cpu_delay(ticks, self->relax);
    waiter_count_spin(self, ticks / TICKS_IN_A_TURN);
    waiter_count_turn(self);
}

void back_off_pauses(struct waiter *self, unsigned pauses)
{
    // A turn of a wait that is over already is one PAUSE on every platform.
    static const word_t zero;
    if (self->tracked)
        keep_track(self);
    while (pauses--)
        cpu_spin(&zero, 1, RELAX_PAUSE);
    waiter_count_turn(self);
}

enum manner waiter_manner(const struct waiter *self)
{
    return self->manner;
}

void wake_waiters(struct waiter *self, const word_t *word, unsigned most)
{
    sleepers_wake(self->setup->sleepers, word, most);
}

bool wait_parked(struct waiter *self, const word_t *word, uint64_t seen)
{
    bool parked = sleeper_park(self->setup->sleepers, word, seen);
    if (parked)
        self->batch = 0;
    return parked;
}

bool block(struct waiter *self, const word_t *word, uint64_t seen)
{
    if (!self->busy || (self->tracked && keep_track(self))) {
        wait_once_by_policy(self, word, seen, PLACE_UNKNOWN);
        return true;
    }
    bool parked = wait_parked(self, word, seen);
    if (!parked)
        waiter_count_turn(self);
    return parked;
}

void unblock(struct waiter *self, const word_t *word, unsigned most)
{
    if (self->busy || self->manner == BY_POLICY_WITH_WAKES)
        wake_waiters(self, word, most);
}

void give_way(struct waiter *self)
{
    self->batch = 0;
    thread_yield();
}
