// The part of the platform interface that locks/ needs in order to wait, for a thread of a program.
#include "host/native/preload/waiting.h"

#include <string.h>
#include <sys/resource.h>

#include "drivers/cpu/cstate.h"
#include "host/native/preload/borrowed.h"
#include "locks/waiting/sleepers.h"

#define NS_PER_S 1000000000
// The longest that a waiter keeps a processor without asking whether another thread wants it.
#define LONGEST_TURN_US 50
#define MOMENT_US 200
// A timed wait reads its clock at least this often, since a clock can be set.
#define LONGEST_SLEEP_S 1

_Static_assert(PROGRAM_WAYS_MAX == WAYS_MAX, "the page must hold every way");

enum { PERMIT_NONE, PERMIT_GIVEN, PERMIT_AWAITED };

static const uint32_t nobody_ready;
_Thread_local struct spinner spinner = {.ready = &nobody_ready};

static uint64_t longest_turn_ticks;

// The experiment has refused what the machine cannot do, and reads the counters itself.
struct sleep_features sleep_features;

struct cycle_counts frequency_read(void)
{
    return (struct cycle_counts){0};
}

// Either system may preempt the holder of a guard.
const bool threads_are_ours = false;

void preemption_off(void)
{
}

void preemption_on(void)
{
}

static void enter_phase(struct thread *self, enum program_phase phase)
{
    if (self->phase != phase && library.page->in_kernel)
        SYSTEM_CALL(CALL_PHASE, phase);
    else if (self->phase != phase)
        borrowed_call(CALL_PHASE, phase);
    self->phase = phase;
}

void follow_holds(struct thread *self)
{
    bool holds = library.page->hold_state && word_load(&self->held, RELAXED);
    enter_phase(self, holds ? PROGRAM_HOLDS : PROGRAM_OUTSIDE);
}

void thread_set_state(enum state_layer layer, const struct state_switch *const *by_cpu)
{
    (void)layer;
    if (by_cpu) {
        spinner.waited = true;
        enter_phase(current, PROGRAM_WAITS);
    } else {
        follow_holds(current);
    }
}

bool waiting_over(struct thread *self)
{
    bool waited = spinner.waited;
    if (preload_self.waiter.waiting && library.waiting.policy->adapts)
        self->counts[COUNT_WAITS_BY_WAY + preload_self.waiter.way]++;
    wait_over(&preload_self.waiter);
    spinner.waited = false;
    return waited;
}

static long switches(void)
{
    struct rusage usage = {0};
    SYSTEM_CALL(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

// The kernel says whether another thread is ready. Linux only says afterwards whether one ran.
bool offer_processor(struct thread *self)
{
    bool taken;
    if (library.page->in_kernel) {
        spinner.ready = &current_cpu()->ready;
        if ((taken = *spinner.ready))
            SYSTEM_CALL(SYS_sched_yield);
    } else {
        long before = switches();
        SYSTEM_CALL(SYS_sched_yield);
        taken = switches() != before;
    }
    self->counts[COUNT_GAVE_WAY] += taken;
    return taken;
}

void thread_yield(void)
{
    spinner.waited = true;
    offer_processor(current);
}

// A sleeper is listed until it is woken, so it wakes itself. Others on its word just look again.
void end_if_late(struct thread *self)
{
    uint64_t deadline = self->deadline;
    if (!deadline || cpu_tsc() < deadline || preload_self.waiter.manner != BY_POLICY_WITH_WAKES)
        return;
    self->deadline = 0; // the wake may spin, and come back here
    sleepers_wake(library.waiting.sleepers, self->watched, WAKE_ALL);
    self->deadline = deadline;
}

// Under Linux a spinner offers its processor at once while offers are taken, and else ever more
// seldom, so that one with a processor of its own makes no system call in a short wait.
static void offer_if_due(struct thread *self)
{
    uint64_t now = __builtin_ia32_rdtsc();
    if (now - self->looked_at > 2 * longest_turn_ticks)
        self->spun_since = now;
    if (now - self->spun_since >= self->yield_after) {
        self->yield_after =
            offer_processor(self)
                ? 0
                : MIN(2 * self->yield_after + longest_turn_ticks / 64, longest_turn_ticks);
        self->spun_since = now = __builtin_ia32_rdtsc();
    }
    self->looked_at = now;
}

void look_around(void)
{
    struct thread *self = current;
    if (library.page->in_kernel)
        offer_processor(self);
    else
        offer_if_due(self);
    end_if_late(self);
}

uint32_t nap_ticks(void)
{
    spinner.waited = true;
    look_around();
    bool wanted = library.page->in_kernel ? *spinner.ready : !current->yield_after;
    return wanted ? 0 : longest_turn_ticks;
}

void thread_park(void)
{
    struct thread *self = current;
    spinner.waited = true;
    end_if_late(self);
    if (word_cas(&self->permit, PERMIT_NONE, PERMIT_AWAITED, ACQ_REL) == PERMIT_NONE) {
        struct timespec left = {0};
        if (self->deadline) {
            int64_t ticks = MAX((int64_t)(self->deadline - cpu_tsc()), (int64_t)0);
            uint64_t ns = (uint64_t)(seconds_from_ticks(ticks) * NS_PER_S) + 1;
            left = (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
        }
        SYSTEM_CALL(SYS_futex, &self->permit, FUTEX_WAIT_PRIVATE, PERMIT_AWAITED,
                    self->deadline ? &left : NULL);
    }
    word_swap(&self->permit, PERMIT_NONE, ACQ_REL);
}

void thread_unpark(struct thread *thread)
{
    if (word_swap(&thread->permit, PERMIT_GIVEN, ACQ_REL) == PERMIT_AWAITED)
        SYSTEM_CALL(SYS_futex, &thread->permit, FUTEX_WAKE_PRIVATE, 1);
}

bool limit_is_valid(struct limit limit)
{
    return !limit.time || (limit.time->tv_nsec >= 0 && limit.time->tv_nsec < NS_PER_S);
}

// False if the limit has passed.
static bool wait_at_most_ns(struct thread *self, const word_t *word, uint64_t seen,
                            struct limit limit, int64_t ns)
{
    if (limit.time) {
        struct timespec now;
        clock_gettime(limit.clock, &now);
        if (limit.time->tv_sec < now.tv_sec)
            return false;
        int64_t seconds = MIN(limit.time->tv_sec - now.tv_sec, (int64_t)LONGEST_SLEEP_S + 1);
        ns = MIN(ns, seconds * NS_PER_S + limit.time->tv_nsec - now.tv_nsec);
        if (ns <= 0)
            return false;
    }
    self->watched = word;
    self->deadline = cpu_tsc() + ticks_from_ns(ns);
    while (word_load(word, ACQUIRE) == seen && __builtin_ia32_rdtsc() < self->deadline)
        wait_once(&preload_self.waiter, word, seen, PLACE_UNKNOWN);
    self->deadline = 0;
    return true;
}

bool wait_until(struct thread *self, const word_t *word, uint64_t seen, struct limit limit)
{
    if (!limit.time)
        wait_while(&preload_self.waiter, word, seen, PLACE_UNKNOWN);
    while (limit.time && word_load(word, ACQUIRE) == seen)
        if (!wait_at_most_ns(self, word, seen, limit, (int64_t)LONGEST_SLEEP_S * NS_PER_S))
            return false;
    return true;
}

bool wait_a_moment(struct thread *self, const word_t *word, uint64_t seen, struct limit limit)
{
    return wait_at_most_ns(self, word, seen, limit, (int64_t)MOMENT_US * 1000);
}

void waiting_start(const struct program_page *page)
{
    // The kernel knows the state. That there is one is all that locks/ needs to know.
    static const struct state_switch *const planned_state;
    struct wait_setup *setup = &library.waiting;
    *setup = (struct wait_setup){
        // glibc's own mutex is swapped in only for the profile, and its waits park.
        .policy = choose_policy(strcmp(page->lock, "pthread") == 0 ? "park" : page->wait),
        .sleep = {IDLE_MWAIT, SLEEP_AS_PLANNED},
        .sleep_needs_ipi = page->sleep_needs_ipi,
        .patience_ticks = page->patience_ticks,
        .sleepers = allocate_lines(sizeof(struct sleepers)),
        .state = page->wait_state ? &planned_state : NULL,
        .way_count = MIN(MAX(page->way_count, 1U), (unsigned)WAYS_MAX),
    };
    memcpy(setup->tunables, page->wait_tunables, sizeof setup->tunables);
    for (unsigned i = 0; i < setup->way_count; i++) {
        const struct program_way *way = &page->ways[i];
        setup->ways[i] = (struct wait_way){way->kind, {IDLE_MWAIT, way->hint}, way->cost_ticks};
    }
    longest_turn_ticks = ticks_from_us(LONGEST_TURN_US);
}

void waiting_arrive(struct thread *self)
{
    waiter_init(&preload_self.waiter, &library.waiting);
    self->phase = PROGRAM_OUTSIDE;
    self->deadline = 0;
    self->yield_after = longest_turn_ticks;
    word_store(&self->held, 0, RELAXED);
    if (library.page->in_kernel)
        spinner.ready = &current_cpu()->ready;
}
