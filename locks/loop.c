// The parts of the measuring loop that are off its fast path.
#include "locks/loop.h"

#include "platform/machine.h"

// Nobody knows how long a call of a policy takes, so the first ends the batch. While such batches
// turn out short they may have more calls, or the policy would pay for the clock in each operation.
#define POLICY_CALLS_MAX 32

void worker_start(struct worker *worker, uint64_t deadline)
{
    worker->deadline = deadline;
    worker->check_ticks = ticks_from_us(CHECK_EVERY_US);
    worker->checked_at = cpu_tsc();
    worker->waiter.batch = 1;
    worker->waiter.calls = worker->waiter.calls_allowed = 0;
}

bool worker_continues(struct worker *worker, uint64_t ops)
{
    uint64_t now = cpu_tsc(), took = now - worker->checked_at;
    if (worker->alarm.function && now >= worker->alarm.tsc) {
        struct alarm_call alarm = worker->alarm;
        worker->alarm.function = NULL; // it may set the next
        alarm.function(alarm.argument, ops, now - alarm.tsc);
    }
    worker->ops += ops;
    worker->checked_at = now;
    struct waiter *waiter = &worker->waiter;
    bool was_short = took < worker->check_ticks / 2;
    waiter->batch = was_short ? 2 * ops : took > worker->check_ticks ? MAX(ops / 2, 1) : ops;
    waiter->calls_allowed =
        was_short && worker->waits_stay_short ? MIN(2 * waiter->calls, POLICY_CALLS_MAX) : 0;
    waiter->calls = 0;
    return now < worker->deadline;
}
