#include "bench/contest/contest.h"

#include <string.h>

#include "bench/contest/choices.h"
#include "bench/instruments/controls.h"
#include "bench/placement.h"
#include "bench/work.h"
#include "drivers/cpu/cstate.h"
#include "drivers/cpu/topology.h"
#include "locks/waiting/sleepers.h"
#include "platform/machine.h"

#define LOCK_BYTES_MAX 2048
// Not a multiple of 4,096: a load waits for an earlier store to such an address.
#define DATA_OFFSET (LOCK_BYTES_MAX + LINE_BYTES)
#define HOME_BYTES (DATA_OFFSET + (size_t)(LOCK_PLACES + 1 + LINES_MAX) * LINE_BYTES)

#define MWAIT_ECX_INTERRUPT_BREAK 1

static void run_measured(struct contest *contest, unsigned thread, const struct spell *spell)
{
    struct worker *worker = contest->workers[thread];
    uint64_t ops = worker->ops, changes = worker->waiter.state_changes;
    // The warm-up's length varies, and must not shift the window's random lengths.
    if (spell->measured && !contest->measured_ops[thread])
        worker->random = random_stream(contest->window.trial->seed, thread);
    bool bare = !worker->cs.least && !worker->cs.spread && !worker->ncs.least &&
                !worker->ncs.spread && !worker->lines && !worker->reads && !worker->hold_switches &&
                !worker->waiter.tracked;
    (bare ? contest->type->run_bare : contest->type->run_sections)(worker);
    if (spell->measured) {
        contest->measured_ops[thread] += worker->ops - ops;
        contest->measured_changes[thread] += worker->waiter.state_changes - changes;
    }
}

void contest_spell(struct contest *contest, const struct spell *spell,
                   void (*loop)(struct contest *contest, unsigned thread, const struct spell *))
{
    unsigned thread = spell->worker;
    struct worker *worker = contest->workers[thread];
    if (thread < contest->first_client) {
        contest->type->serve(worker->lock, worker->context, &worker->waiter);
        wait_over(&worker->waiter);
        return;
    }
    worker_start(worker, spell->deadline);
    loop(contest, thread, spell);
    unsigned clients = contest->threads - contest->first_client;
    if (contest->first_client && (word_add(&contest->clients_done, 1, ACQ_REL) + 1) % clients == 0)
        contest->type->dismiss(worker->lock, worker->context, &worker->waiter);
}

static void load(void *argument, const struct spell *spell)
{
    contest_spell(argument, spell, run_measured);
}

static bool plan_waiting(struct contest *contest, struct trial *trial)
{
    const struct wait_policy *policy = chosen_policy(trial);
    struct wait_setup *waiting = &contest->waiting;
    *waiting = (struct wait_setup){
        .policy = policy,
        .patience_ticks = ticks_from_ns(trial_number(trial, "wait_after")),
    };
    read_tunables(trial, policy->tunables, waiting->tunables);
    if (policy->unusable && policy->unusable())
        return trial_skip(trial, "%s", policy->unusable());
    if (policy->takes_cstate) {
        if (!controls_cstate(trial, trial_value(trial, "cstate"), &waiting->sleep))
            return false;
        waiting->sleep_needs_ipi =
            waiting->sleep.kind != IDLE_MWAIT || sleep_features.store_may_not_wake;
    }
    if (trial_is(trial, "interrupt_break", "on")) {
        if (!sleep_features.mwait_interrupt_break || waiting->sleep_needs_ipi)
            return trial_skip(trial, "this processor or C-state has no interrupt-break option");
        waiting->mwait_extensions = MWAIT_ECX_INTERRUPT_BREAK;
    }
    return (waiting->sleepers = trial_alloc(trial, ANY_NODE, sizeof(struct sleepers)));
}

// At the deadline every thread may be queued, and then gets one more turn.
uint64_t contest_tail_us(const struct trial *trial)
{
    uint64_t turn_ns = trial_value(trial, "cs")->high + 100 * trial_number(trial, "lines") + 1000;
    return (trial_number(trial, "threads") * turn_ns + trial_value(trial, "ncs")->high) / 1000;
}

bool contest_plan(struct contest *contest, struct trial *trial)
{
    *contest = (struct contest){
        .window = {.trial = trial, .load = load, .argument = contest},
        .type = chosen_lock(trial),
        .threads = trial_number(trial, "threads"),
    };
    contest->first_client = contest->type->serve ? 1 : 0;
    if (!placement_choose(trial, &contest->window.cpus, &contest->window.cpu_count) ||
        !plan_waiting(contest, trial))
        return false;
    if (contest->threads <= contest->first_client)
        return trial_skip(trial, "%s needs two threads: one is its server", contest->type->name);

    contest->lock_node = topology.cpus[contest_cpu(contest, 0)].node;
    if (!trial_is(trial, "lock_node", "auto"))
        contest->lock_node = trial_number(trial, "lock_node");
    if (contest->lock_node >= topology.nodes)
        return trial_skip(trial, "this machine has no NUMA node %u", contest->lock_node);
    contest->window.overrun_us = SLOWDOWN_MAX * contest_tail_us(trial);
    return true;
}

static void *alloc_near(const struct lock_setup *setup, unsigned thread, size_t bytes)
{
    const struct contest *contest =
        (const struct contest *)((const char *)setup - offsetof(struct contest, setup));
    unsigned node =
        thread == NEAR_LOCK ? contest->lock_node : topology.cpus[contest_cpu(contest, thread)].node;
    return trial_alloc(contest->window.trial, node, bytes);
}

// Numbers the groups that the threads are in from 0, in the order of the threads.
static const unsigned *number_groups(struct contest *contest, enum grouping by, unsigned *count)
{
    struct trial *trial = contest->window.trial;
    unsigned *group_of = trial_alloc(trial, ANY_NODE, contest->threads * sizeof *group_of);
    unsigned *numbers = trial_alloc(trial, ANY_NODE, machine.cpu_count * sizeof *numbers);
    *count = 0;
    for (unsigned thread = 0; group_of && numbers && thread < contest->threads; thread++) {
        const struct cpu_place *place = &topology.cpus[contest_cpu(contest, thread)];
        unsigned group = by == BY_LLC       ? place->llc
                         : by == BY_PACKAGE ? place->package
                                            : place->node;
        if (!numbers[group])
            numbers[group] = ++*count;
        group_of[thread] = numbers[group] - 1;
    }
    return numbers ? group_of : NULL;
}

// The lock's address picks the cache slice that is its home, which can change
// a hand-over's cost by tens of percent. So each node has one region for the
// lock and its data, kept for the whole boot: a place in it is then the same
// address for every point.
static char *home_on(unsigned node, struct trial *trial)
{
    static char **homes;
    if (!homes)
        homes = mem_require(topology.nodes * sizeof *homes);
    if (!homes[node])
        homes[node] = mem_alloc_on(node, HOME_BYTES);
    if (!homes[node])
        trial_fail(trial, "out of memory for the lock");
    return homes[node];
}

static bool build_lock(struct contest *contest)
{
    struct trial *trial = contest->window.trial;
    struct lock_setup *setup = &contest->setup;
    *setup = (struct lock_setup){.threads = contest->threads, .alloc = alloc_near};
    setup->node_of = number_groups(contest, chosen_grouping(trial), &setup->nodes);
    setup->llc_of = number_groups(contest, BY_LLC, &setup->llcs);
    // A cache that several nodes share, as under sub-NUMA clustering, is no level below them.
    if (setup->llcs < setup->nodes) {
        setup->llc_of = setup->node_of;
        setup->llcs = setup->nodes;
    }
    read_tunables(trial, contest->type->tunables, setup->tunables);

    uint64_t place = trial_is(trial, "lock_line", "random") ? random_mix(trial->seed) % LOCK_PLACES
                                                            : trial_number(trial, "lock_line");
    size_t lock_bytes = contest->type->lock_bytes;
    char *home = home_on(contest->lock_node, trial);
    if (!home || !setup->node_of || !setup->llc_of)
        return false;
    if (lock_bytes > LOCK_BYTES_MAX)
        panic("struct lock of %s is too large: use lock_alloc", contest->type->name);
    contest->lock = memset(home + place * LINE_BYTES, 0, lock_bytes);
    contest->data = (void *)(home + place * LINE_BYTES + DATA_OFFSET);
    trial_set_count(trial, "lock_line_used", place);
    return !contest->type->init || contest->type->init(contest->lock, setup);
}

static struct length length_of(const struct trial *trial, const char *name)
{
    const struct value *value = trial_value(trial, name);
    uint64_t least = work_cycles(value->number);
    return (struct length){least, work_cycles(value->high) - least};
}

// NULL if holding changes no state.
static const struct state_switch *const *gather_hold_switches(struct contest *contest)
{
    struct window *window = &contest->window;
    if (trial_is(window->trial, "hold_pstate", "none"))
        return NULL;
    const struct state_switch **switches =
        trial_alloc(window->trial, ANY_NODE, machine.cpu_count * sizeof(void *));
    for (unsigned i = 0; switches && i < window->cpu_count; i++)
        switches[window->cpus[i]] = controls_hold_switch(window->cpus[i]);
    return switches;
}

bool contest_build(struct contest *contest)
{
    struct trial *trial = contest->window.trial;
    const struct lock_setup *setup = &contest->setup;
    contest->workers = trial_alloc(trial, ANY_NODE, contest->threads * sizeof(void *));
    contest->measured_ops = trial_alloc(trial, ANY_NODE, contest->threads * sizeof(uint64_t));
    contest->measured_changes = trial_alloc(trial, ANY_NODE, contest->threads * sizeof(uint64_t));
    struct worker pattern = {
        .hold_switches = gather_hold_switches(contest),
        .cs = length_of(trial, "cs"),
        .ncs = length_of(trial, "ncs"),
        .lines = trial_number(trial, "lines"),
        .reads = trial_number(trial, "reads"),
    };
    if (trial->status != STATUS_OK || !build_lock(contest))
        return false;
    pattern.lock = contest->lock;

    size_t data_bytes = sizeof(struct protected_data) + (size_t)pattern.lines * LINE_BYTES;
    pattern.data = memset(contest->data, 0, data_bytes);
    for (unsigned thread = 0; thread < contest->threads; thread++) {
        if (contest->type->unprotected)
            pattern.data = lock_alloc(setup, thread, data_bytes);
        pattern.context = lock_alloc(setup, thread, contest->type->context_bytes);
        struct worker *worker = lock_alloc(setup, thread, sizeof *worker);
        if (!pattern.data || !pattern.context || !worker)
            return false;
        *(contest->workers[thread] = worker) = pattern;
        worker->random = random_stream(~trial->seed, thread);
        waiter_init(&worker->waiter, &contest->waiting,
                    controls_wait_switch(contest_cpu(contest, thread)));
        if (contest->type->join &&
            !contest->type->join(contest->lock, worker->context, setup, thread))
            return false;
    }
    return true;
}

bool contest_check_exclusion(struct contest *contest)
{
    uint64_t writes = 0, torn_reads = 0;
    for (unsigned thread = 0; thread < contest->threads; thread++) {
        writes += contest->workers[thread]->ops - contest->workers[thread]->read_ops;
        torn_reads += contest->workers[thread]->torn_reads;
    }
    uint64_t counted = contest->workers[0]->data->count;
    if (contest->type->unprotected || (counted == writes && !torn_reads))
        return true;
    return trial_fail(contest->window.trial,
                      "mutual exclusion was violated: %llu critical sections left a count of %llu, "
                      "and %llu reads overlapped a write",
                      (unsigned long long)writes, (unsigned long long)counted,
                      (unsigned long long)torn_reads);
}
