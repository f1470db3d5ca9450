// The system calls of platform/program_abi.h.
#include "drivers/cpu/cstate.h"
#include "kernel/programs/memory.h"
#include "kernel/programs/waiting.h"

static bool is_unchanged(const void *word, uint64_t seen, uint64_t bytes)
{
    return bytes == 8 ? LOAD(*(const uint64_t *)word) == seen
                      : LOAD(*(const uint32_t *)word) == (uint32_t)seen;
}

// Interrupts are off, so a wake-up that is sent after any of these looks still ends the sleep.
static int sleep_once(struct worker *worker, struct idle_method method, uint64_t address,
                      uint64_t seen, uint64_t bytes)
{
    const word_t *word = user_hold(address, false);
    if (!word)
        return -EFAULT;
    if (method.kind == IDLE_MWAIT) {
        if (sleep_features.flush_before_monitor)
            cpu_flush_line(word);
        cpu_monitor(word);
    }
    bool sleeps = is_unchanged(word, seen, bytes);
    user_release();
    if (!sleeps || thread_has_rival() || LOAD(worker->attention))
        return 0;
    if (method.kind == IDLE_MWAIT)
        __asm__ volatile("sti; mwait; cli" ::"a"(method.argument), "c"(method.extensions)
                         : "memory");
    else
        cpu_sleep_in(method, &worker->interrupts, worker->interrupts.value);
    return 0;
}

static int64_t sleep_on(uint64_t request, uint64_t address, uint64_t seen, uint64_t bytes,
                        uint64_t deadline)
{
    const struct program_setup *setup = process.setup;
    struct uthread *self = own_uthread();
    struct worker *worker = self->worker;
    struct idle_method method;
    if ((bytes != 4 && bytes != 8) || address % bytes)
        return -EINVAL;
    if (!setup->sleep_method || !setup->sleep_method(setup->context, request, &method))
        return -EOPNOTSUPP;
    if (uthread_give_way(self))
        return 1;
    if (deadline && cpu_tsc() >= deadline)
        return 0;

    if (deadline)
        uthread_set_deadline(self, deadline);
    word_t *idle = &schedulers[worker->cpu]->idle;
    word_store(idle, true, SEQ_CST);
    STORE(worker->place, IN_CALL_SLEEP);
    int error = sleep_once(worker, method, address, seen, bytes);
    STORE(worker->place, IN_KERNEL);
    word_store(idle, false, RELAXED);
    if (deadline)
        uthread_set_deadline(self, NEVER);
    return error ? error : uthread_give_way(self);
}

int64_t extra_call(const struct trap_frame *call)
{
    const struct program_setup *setup = process.setup;
    switch (call->rax) {
    case CALL_BEGIN:
    case CALL_END:
        if (SWAP(process.marks_made[call->rax == CALL_END], true))
            return 0;
        return process_mark(call->rax == CALL_END ? PROGRAM_AT_END : PROGRAM_AT_BEGIN);
    case CALL_SLEEP:
        return sleep_on(call->rdi, call->rsi, call->rdx, call->r10, call->r8);
    case CALL_WAKE:
        if (call->rdi >= process.worker_count)
            return -EINVAL;
        cpu_wake(process.workers[call->rdi].cpu);
        return 0;
    default:
        return setup->serve ? setup->serve(setup->context, call->rax, call->rdi, call->rsi)
                            : -EOPNOTSUPP;
    }
}
