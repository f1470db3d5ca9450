// The scheduler's memory, all of it taken before the window opens.
#include "kernel/threads/scheduler.h"
#include "platform/cpus.h"
#include "platform/machine.h"
#include "platform/memory.h"

struct scheduler **schedulers;
uint64_t thread_timeslice_us;

static bool add_scheduler(unsigned cpu, unsigned spares)
{
    unsigned node = cpu_node(cpu);
    struct scheduler *scheduler = schedulers[cpu] = mem_alloc_on(node, sizeof *scheduler);
    if (!scheduler)
        return false;
    scheduler->root.cpu = cpu;
    scheduler->running = &scheduler->root;
    if (spares && !(scheduler->pool = mem_alloc_on(node, spares * sizeof(struct thread))))
        return false;
    for (; scheduler->pool_size < spares; scheduler->pool_size++) {
        struct thread *thread = &scheduler->pool[scheduler->pool_size];
        if (!(thread->stack = stack_alloc_on(node, THREAD_STACK_BYTES)))
            return false;
        thread->next = scheduler->spares;
        scheduler->spares = thread;
    }
    return true;
}

bool threads_begin(const unsigned *cpus, unsigned cpu_count, unsigned spare_each,
                   uint64_t timeslice_us)
{
    thread_timeslice_us = timeslice_us;
    if (!(schedulers = mem_alloc(machine.cpu_count * sizeof(void *))))
        return false;
    for (unsigned i = 0; i < cpu_count; i++)
        if (!add_scheduler(cpus[i], spare_each))
            return false;
    return true;
}

void threads_end(void)
{
    for (unsigned cpu = 0; schedulers && cpu < machine.cpu_count; cpu++) {
        struct scheduler *scheduler = schedulers[cpu];
        if (!scheduler)
            continue;
        for (unsigned i = 0; i < scheduler->pool_size; i++)
            stack_free(scheduler->pool[i].stack, THREAD_STACK_BYTES);
        mem_free(scheduler->pool);
        mem_free(scheduler);
    }
    mem_free(schedulers);
    schedulers = NULL;
}
