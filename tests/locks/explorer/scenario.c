#include "tests/locks/explorer/scenario.h"

#include <signal.h>
#include <string.h>

#include "tests/locks/explorer/memory.h"
#include "tests/locks/explorer/schedule.h"
#include "tests/locks/explorer/search.h"

#define CONTEXT_WORDS 32

static const struct scenario *scene;
static struct outcome outcome;
static struct lock *lock;
static uint64_t *protected_count;
static uint64_t *answers; // by thread: its sections so far, written by whoever runs them
static unsigned first_client, thread_total;
static const char *turns_of[THREADS_MAX];
static uint64_t first_contexts[THREADS_MAX][CONTEXT_WORDS];
static struct wait_policy policy;
static const struct wait_setup waiting = {.policy = &policy};

// What the checks know of an execution. It is part of the state.
static union {
    struct {
        uint8_t writers, readers, clients_done;
        uint8_t arriving;           // a bit for each thread that has yet to make its atomic step
        uint8_t queue[THREADS_MAX]; // the others that want the lock, plus one, earliest first
    };
    uint64_t all;
} watch;

static uint64_t shared_state(void)
{
    return hash_with(memory_hash(), watch.all);
}

static void note_arrival(void)
{
    if (!(watch.arriving & BIT(running)))
        return;
    watch.arriving &= ~BIT(running);
    *(uint8_t *)memchr(watch.queue, 0, THREADS_MAX) = running + 1;
}

static void note_entry(unsigned thread)
{
    if (thread == running)
        note_arrival();
    if (watch.queue[0] != thread + 1)
        report("FIFO order", true);
    memmove(watch.queue, watch.queue + 1, THREADS_MAX - 1);
    watch.queue[THREADS_MAX - 1] = 0;
}

static void write_section(void *answer)
{
    if (scene->type->fifo)
        note_entry((uint64_t *)answer - answers);
    if (watch.writers++ || watch.readers)
        report("mutual exclusion", true);
    log_event("section", (uint64_t *)answer - answers);
    data_write(protected_count, data_read(protected_count) + 1);
    data_write(answer, data_read(answer) + 1);
    schedule_step();
    clock_ticks++;
    watch.writers--;
}

static void read_section(uint64_t *answer)
{
    if (watch.writers)
        report("mutual exclusion", true);
    watch.readers++;
    outcome.most_readers = MAX(outcome.most_readers, watch.readers);
    data_read(protected_count);
    data_write(answer, data_read(answer) + 1);
    schedule_step();
    watch.readers--;
}

static void take_turn(struct context *me, struct waiter *self, bool reading)
{
    const struct lock_steps *steps = scene->type->steps;
    uint64_t *answer = &answers[running];
    if (reading && steps->read_acquire) {
        steps->read_acquire(lock, me, self);
        read_section(answer);
        steps->read_release(lock, me, self);
        return;
    }
    // Only a promise of order makes the order part of the state.
    watch.arriving |= scene->type->fifo << running;
    if (steps->execute) {
        steps->execute(lock, me, self, write_section, answer);
    } else {
        steps->acquire(lock, me, self);
        write_section(answer);
        steps->release(lock, me, self);
    }
}

static void thread_body(void)
{
    uint64_t context[CONTEXT_WORDS];
    memcpy(context, first_contexts[running], sizeof context);
    struct context *me = (struct context *)context;
    struct waiter self = {.manner = policy.busy ? BY_POLICY : BY_POLICY_WITH_WAKES,
                          .setup = &waiting};
    if (running < first_client) {
        scene->type->serve(lock, me, &self);
        return;
    }
    const char *turns = turns_of[running];
    for (unsigned turn = 0; turns[turn] && turns[turn] != ','; turn++) {
        // Between turns, a thread remembers only its context.
        threads[running].history = turn;
        for (size_t i = 0; i * sizeof *context < scene->type->context_bytes; i++)
            observe(context[i]);
        take_turn(me, &self, turns[turn] == 'r');
        if (data_read(&answers[running]) != turn + 1)
            report("a section did not run exactly once", true);
    }
    if (observe(++watch.clients_done < thread_total - first_client))
        return;
    outcome.completed++;
    if (first_client)
        scene->type->dismiss(lock, me, &self);
}

static void *alloc(const struct lock_setup *setup, unsigned thread, size_t bytes)
{
    (void)setup, (void)thread;
    return memory_alloc(bytes);
}

// Returns how many groups there are. A server is in group 0.
static unsigned read_groups(const char *digits, unsigned *group_of)
{
    unsigned groups = 1;
    for (unsigned thread = 0; thread < thread_total; thread++) {
        group_of[thread] = thread < first_client ? 0 : digits[thread - first_client] - '0';
        groups = MAX(groups, group_of[thread] + 1);
    }
    return groups;
}

static void build_lock(void)
{
    const struct lock_type *type = scene->type;
    static unsigned node_of[THREADS_MAX], llc_of[THREADS_MAX];
    struct lock_setup setup = {
        .threads = thread_total,
        .node_of = node_of,
        .nodes = read_groups(scene->nodes, node_of),
        .llc_of = llc_of,
        .llcs = read_groups(scene->llcs, llc_of),
        .alloc = alloc,
    };
    for (unsigned i = 0; type->tunables && type->tunables[i].name; i++)
        setup.tunables[i] = MIN(MAX(scene->tunables, type->tunables[i].min), type->tunables[i].max);
    if (type->context_bytes > sizeof first_contexts[0])
        panic("the context of %s is too large for the explorer", type->name);

    memory_start();
    memset(first_contexts, 0, sizeof first_contexts);
    lock = memory_alloc(type->lock_bytes);
    protected_count = memory_alloc(sizeof *protected_count);
    answers = memory_alloc(THREADS_MAX * sizeof *answers);
    bool built = !type->init || type->init(lock, &setup);
    for (unsigned thread = 0; built && type->join && thread < thread_total; thread++)
        built = type->join(lock, (struct context *)first_contexts[thread], &setup, thread);
    if (!built)
        panic("%s could not be built", type->name);
}

// It runs on the explored thread's stack, which the end of the execution abandons.
static void report_crash(int number)
{
    (void)number;
    report("crash", true);
}

struct outcome explore(const struct scenario *scenario)
{
    scene = scenario;
    outcome = (struct outcome){0};
    finding = (struct finding){0};
    policy.busy = scene->busy;
    on_atomic_step = note_arrival;
    thread_total = first_client = scene->type->serve ? 1 : 0;
    for (const char *turns = scene->turns; *turns; turns += *turns == ',') {
        turns_of[thread_total++] = turns;
        turns += strcspn(turns, ",");
    }
    build_lock();
    struct sigaction once = {.sa_handler = report_crash, .sa_flags = SA_RESETHAND};
    sigaction(SIGSEGV, &once, NULL);
    search_start();
    do {
        watch.all = 0;
        memory_rewind();
        schedule_run(thread_total, scene->budget, thread_body, shared_state);
        outcome.executions++;
    } while (!finding.fatal && search_next());
    return outcome;
}
