// The real barriers on the explorer's threads and memory.
//
//     explore-barriers NAME THREADS BUDGET [--busy]
#include "locks/barrier.c" // NOLINT(bugprone-suspicious-include)
#include "locks/sync.c"    // NOLINT(bugprone-suspicious-include)

#include <stdlib.h>
#include <string.h>

#include "tests/locks/explorer/memory.h"
#include "tests/locks/explorer/schedule.h"
#include "tests/locks/explorer/search.h"
#include "tests/locks/explorer/store_buffer.h"

#define EPISODES 3

static struct barrier *explored;
static uint64_t (*attendance)[THREADS_MAX]; // of odd and even episodes
static struct wait_policy policy;
static const struct wait_setup waiting = {.policy = &policy};
static uint64_t completed;

static void attend(void)
{
    struct waiter self = {.manner = policy.busy ? BY_POLICY : BY_POLICY_WITH_WAKES,
                          .setup = &waiting};
    for (unsigned episode = 1; episode <= EPISODES; episode++) {
        threads[running].history = episode;
        data_write(&attendance[episode % 2][running], episode);
        barrier_meet(explored, running, &self);
        for (unsigned other = 0; other < thread_count; other++)
            if (data_read(&attendance[episode % 2][other]) != episode)
                report("left before all had come", true);
    }
    completed++;
}

static void *alloc(const struct lock_setup *setup, unsigned thread, size_t bytes)
{
    (void)setup, (void)thread;
    return memory_alloc(bytes);
}

int main(int argc, char **argv)
{
    size_t index = 0;
    while (argc > 3 && barrier_name(index) && strcmp(barrier_name(index), argv[1]) != 0)
        index++;
    unsigned count = argc > 3 && barrier_name(index) ? strtoul(argv[2], NULL, 10) : 0;
    policy.busy = argc > 4;
    if (!count || count > THREADS_MAX || (policy.busy && strcmp(argv[4], "--busy") != 0))
        panic("usage: explore-barriers NAME THREADS BUDGET [--busy]");
    unsigned budget = MIN(strtoul(argv[3], NULL, 10), BUDGET_MAX);

    stores_may_wait = true;
    memory_start();
    explored = memory_alloc(sizeof *explored);
    attendance = memory_alloc(2 * sizeof *attendance);
    barrier_init(explored, index, &(struct lock_setup){.threads = count, .alloc = alloc});
    search_start();
    do {
        memory_rewind();
        schedule_run(count, budget, attend, memory_hash);
    } while (!finding.fatal && search_next());
    return print_outcome("\"completed\": %llu", (unsigned long long)completed);
}
