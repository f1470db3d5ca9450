// The parts of the measuring loop that are off its fast path.
#include "locks/loop.h"

#include "platform/machine.h"

// Reading the clock takes some 30 ns, so once in this long costs about 0.1%.
#define CHECK_EVERY_US 40

void worker_start(struct worker *worker, uint64_t deadline)
{
    worker->deadline = deadline;
    worker->check_ticks = ticks_from_us(CHECK_EVERY_US);
    worker->checked_at = cpu_tsc();
    worker->waiter.batch = 1;
}

bool worker_continues(struct worker *worker, uint64_t ops)
{
    uint64_t now = cpu_tsc(), took = now - worker->checked_at;
    worker->ops += ops;
    worker->checked_at = now;
    if (took < worker->check_ticks / 2)
        worker->waiter.batch = 2 * ops;
    else if (took > worker->check_ticks)
        worker->waiter.batch = MAX(ops / 2, 1);
    else
        worker->waiter.batch = ops;
    return now < worker->deadline;
}

uint64_t read_section(struct worker *worker, uint64_t chain, uint64_t cycles)
{
    const struct protected_data *data = worker->data;
    uint64_t count = data_read(&data->count), writing = data_read(&data->writing);
    for (unsigned line = 0; line < worker->lines; line++)
        chain += data_read(&data->lines[line].value);
    chain = cpu_work(chain + count, cycles);
    worker->torn_reads += writing || data_read(&data->writing) || data_read(&data->count) != count;
    worker->read_ops++;
    return chain;
}

void hold_begin(struct worker *worker)
{
    if (worker->hold_state)
        thread_set_state(STATE_OF_PHASE, worker->hold_state);
    if (worker->waiter.setup->policy->adapts)
        worker->held_since = cpu_tsc();
}

void hold_end(struct worker *worker)
{
    if (worker->waiter.setup->policy->adapts)
        worker->held_ticks = cpu_tsc() - worker->held_since;
    if (worker->hold_state)
        thread_set_state(STATE_OF_PHASE, NULL);
}

void delegated_increment(void *argument)
{
    uint64_t *count = argument;
    data_write(count, data_read(count) + 1);
}

void delegated_section(void *argument)
{
    struct worker *worker = argument;
    if (worker->hold_tracked)
        hold_begin(worker);
    if (worker->delegated_read)
        read_section(worker, 0, worker->delegated_cycles);
    else
        write_section(worker, 0, worker->delegated_cycles);
    if (worker->hold_tracked)
        hold_end(worker);
}
