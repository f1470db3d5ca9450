#include "bench/experiments/locks/contest.h"

#include "bench/contest/own_waiting.h"
#include "bench/experiments/locks/layout.h"
#include "bench/experiments/locks/set_loop.h"
#include "bench/experiments/locks/shapes.h"
#include "bench/experiments/locks/system_mutex.h"
#include "bench/experiments/locks/turns.h"
#include "drivers/cpu/topology.h"
#include "locks/own/waiter.h"
#include "platform/machine.h"

// Nothing says how long a section of the user's takes, so the backstop allows for a slow one.
#define OWN_SECTION_NS 100000

static void run_tuned(struct crew *crew, unsigned thread)
{
    const struct lock_loops *loops = ((struct contest *)crew)->type->loops;
    struct worker *worker = crew->workers[thread];
    bool bare = !worker->cs.least && !worker->cs.spread && !worker->ncs.least &&
                !worker->ncs.spread && !worker->lines && !worker->reads && !worker->hold_tracked &&
                !worker->waiter.tracked;
    (bare ? loops->bare[waiter_manner(&worker->waiter)] : loops->sections)(worker);
}

void contest_spell(struct contest *contest, unsigned thread, crew_loop *loop)
{
    struct crew *crew = &contest->crew;
    struct worker *worker = crew->workers[thread];
    *thread_slot() = &worker->waiter;
    if (thread < crew->servers) {
        contest->type->serve(worker->lock, worker->context, &worker->waiter);
        return;
    }
    loop(crew, thread);
    unsigned clients = crew->threads - crew->servers;
    if (crew->servers && (word_add(&contest->clients_done, 1, ACQ_REL) + 1) % clients == 0)
        contest->type->dismiss(worker->lock, worker->context, &worker->waiter);
}

static const struct own_section *section_at(size_t index)
{
    size_t first = 1 + LIST_SIZE(sets);
    bool is_one = index >= first && index - first < LIST_SIZE(own_sections);
    return is_one ? LIST_AT(own_sections, index - first) : NULL;
}

const char *contest_workload_name(size_t index)
{
    if (section_at(index))
        return section_at(index)->name;
    return index ? set_name(index - 1) : "none";
}

const struct own_section *chosen_section(const struct trial *trial)
{
    return section_at(trial_number(trial, "workload"));
}

void contest_draw(struct contest *contest, unsigned thread, bool reading)
{
    if (contest->workload.users)
        set_draw(&contest->workload.users[thread], contest->workload.set.nodes, reading);
}

uint64_t contest_apply(struct contest *contest, unsigned thread, uint64_t chain)
{
    struct set_user *users = contest->workload.users;
    if (contest->section)
        contest->section->run(address_after(contest->section_data, chain), thread);
    return users ? workload_apply_after(&contest->workload, &users[thread], chain) : chain;
}

static void measured_spell(struct crew *crew, unsigned thread)
{
    struct contest *contest = (struct contest *)crew;
    bool has_workload = contest->workload.users || contest->section;
    crew_loop *plain = has_workload ? run_on_set : run_tuned;
    contest_spell(contest, thread, contest->shaped ? run_shaped : plain);
}

static void *alloc_near(const struct lock_setup *setup, unsigned thread, size_t bytes)
{
    const struct contest *contest =
        (const struct contest *)((const char *)setup - offsetof(struct contest, setup));
    unsigned node = thread == NEAR_LOCK ? contest->lock_node
                                        : topology.cpus[crew_cpu(&contest->crew, thread)].node;
    return contest->array.count > 1 ? many_alloc(contest, node, bytes)
                                    : trial_alloc(contest->crew.window.trial, node, bytes);
}

static bool describe_threads(struct contest *contest, struct trial *trial)
{
    struct lock_setup *setup = &contest->setup;
    *setup = (struct lock_setup){.threads = contest->crew.threads, .alloc = alloc_near};
    read_tunables(trial, contest->type->tunables, setup->tunables);
    return choose_groups(trial, contest->crew.window.cpus, contest->crew.window.cpu_count, setup);
}

static bool build(struct contest *contest, struct trial *trial)
{
    const struct lock_type *type = contest->type;
    const struct lock_setup *setup = &contest->setup;
    struct crew *crew = &contest->crew;
    if (!describe_threads(contest, trial) || !many_plan(contest, trial) ||
        !layout_make(contest, trial))
        return false;
    struct lock *lock = crew->workers[0]->lock;
    if (type->init && !type->init(lock, setup))
        return false;

    struct kept_chain *chains = NULL;
    if (type->steps->execute)
        chains = trial_alloc(trial, ANY_NODE, machine.cpu_count * sizeof *chains);
    const struct state_switch *const *hold_state = crew_states(crew, controls_hold_switch);
    for (unsigned thread = 0; thread < crew->threads; thread++) {
        struct worker *worker = crew->workers[thread];
        worker->context = lock_alloc(
            setup, thread, type->context_bytes * (type->roams ? 1 : contest->array.count));
        worker->chains = chains;
        worker->hold_state = hold_state;
        worker->hold_tracked = hold_state || crew->waiting.policy->adapts;
        worker->reads = trial_number(trial, "reads");
        if (!worker->context || (type->join && !type->join(lock, worker->context, setup, thread)))
            return false;
    }
    return trial->status == STATUS_OK && shapes_build(contest, trial);
}

static bool build_section(struct contest *contest, struct trial *trial)
{
    const struct own_section *section = contest->section;
    if (machine.modelled)
        return trial_skip(trial, "the model cannot tell how long the section %s takes",
                          section->name);
    if (trial_number(trial, "reads") || trial_number(trial, "elide"))
        return trial_skip(trial, "the section %s has no form for reads or elide", section->name);
    contest->section_data = trial_alloc(trial, contest->lock_node, section->data_bytes);
    if (contest->section_data)
        section->start(contest->section_data);
    return contest->section_data;
}

static bool build_workload(struct contest *contest, struct trial *trial)
{
    size_t index = trial_number(trial, "workload");
    if (index && contest->type->unprotected && contest->crew.threads > 1)
        return trial_skip(trial, "threads cannot share %s without a lock",
                          contest->section ? "a section's data" : "a set");
    if (contest->section)
        return build_section(contest, trial);
    return !index || workload_start(&contest->workload, trial, LIST_AT(sets, index - 1),
                                    contest->lock_node, contest->crew.threads);
}

struct crew_pace contest_pace(const struct trial *trial)
{
    uint64_t set_size = trial_value(trial, "set_size") ? trial_number(trial, "set_size") : 0;
    uint64_t workload_ns = chosen_section(trial) ? OWN_SECTION_NS : set_operation_ns(set_size);
    return (struct crew_pace){.turn_ns = workload_ns + shapes_private_ns(trial),
                              .guessed = chosen_section(trial),
                              .queues =
                                  !chosen_lock(trial)->unprotected && !trial_number(trial, "rate"),
                              .usual_turn_ns = section_mean_ns(trial_value(trial, "cs"))};
}

static bool check_waiting(const struct lock_type *type, struct trial *trial)
{
    if (!waits_by_itself(type))
        return true;
    if (machine.modelled)
        return trial_skip(trial,
                          "%s never calls the waiting interface, so the model cannot follow it",
                          type->name);
    const char *key = waiting_asked_for(trial);
    return !key || trial_skip(trial, "%s never calls the waiting interface, so %s=%s cannot apply",
                              type->name, key, trial_value(trial, key)->text);
}

bool contest_start(struct contest *contest, struct trial *trial)
{
    const struct lock_type *type = chosen_lock(trial);
    if (trial_is(trial, "lock", SYSTEM_MUTEX) && !(type = system_mutex()))
        return trial_skip(trial, "pthread is the C library's mutex, and only linux has one");
    *contest = (struct contest){
        .crew = {.loop = measured_spell,
                 .blocks = type->blocks,
                 .servers = type->serve ? 1 : 0,
                 .state_threads = trial_number(trial, "state_threads"),
                 .pace = contest_pace(trial)},
        .type = type,
        .shaped = shapes_wanted(trial),
        .section = chosen_section(trial),
    };
    if (trial_number(trial, "threads") <= contest->crew.servers)
        return trial_skip(trial, "%s needs two threads: one is its server", type->name);
    if (!check_waiting(type, trial) || !crew_start(&contest->crew, trial))
        return false;
    if (machine.modelled && has_own_atomics(type))
        trial_flag_because(trial, FLAG_UNSEEN,
                           "the model charges %s one atomic for each acquisition and each wake, so "
                           "its rank among other locks is a guess",
                           type->name);
    contest->crew.window.opening = turns_reset;
    // The user's code that prepares a lock or a section may wake, and has no waiter yet.
    own_waiters_manner = ONLY_PAUSES;
    if (!build(contest, trial) || !build_workload(contest, trial))
        return false;
    own_waiters_manner = contest->crew.workers[0]->waiter.manner;
    return true;
}

// Every section that wrote the count has written each line too.
static bool check_lines(const struct contest *contest, struct trial *trial)
{
    for (unsigned index = 0; index < contest->array.count; index++)
        for (unsigned line = 0; line < contest->crew.workers[0]->lines; line++)
            if (many_lines(contest, index)[line].value != many_data(contest, index)->count)
                return trial_fail(trial, "mutual exclusion was violated: line %u lost an update",
                                  line);
    return true;
}

bool contest_check_exclusion(struct contest *contest)
{
    if (contest->crew.window.trial->status != STATUS_OK)
        return false;
    if (contest->workload.users && !workload_check(&contest->workload, contest->crew.window.trial))
        return false;
    uint64_t writes = 0, torn_reads = 0;
    for (unsigned thread = 0; thread < contest->crew.threads; thread++) {
        writes += contest->crew.workers[thread]->ops - contest->crew.workers[thread]->read_ops;
        torn_reads += contest->crew.workers[thread]->torn_reads;
    }
    // An overlap can only lower a lock's count, so the sum is right only if each is.
    uint64_t counted = 0;
    for (unsigned index = 0; index < contest->array.count; index++)
        counted += many_data(contest, index)->count;
    if (contest->type->unprotected || (counted == writes && !torn_reads))
        return check_lines(contest, contest->crew.window.trial);
    return trial_fail(contest->crew.window.trial,
                      "mutual exclusion was violated: %llu critical sections left a count of %llu, "
                      "and %llu reads overlapped a write",
                      (unsigned long long)writes, (unsigned long long)counted,
                      (unsigned long long)torn_reads);
}
