// A job ends in one of three ways: every task returns; processor 0's backstop timer fires; or a
// task takes an exception. In the last two the handler sends an NMI to each processor that is
// still at work, and every handler returns into call_unwindable's caller instead of the task.
#include "kernel/jobs.h"

#include "drivers/board/apic.h"
#include "drivers/board/x86.h"
#include "kernel/cpu.h"
#include "kernel/paging.h"
#include "kernel/timer.h"
#include "platform/machine.h"

// How long a processor may take to answer an NMI, and how many it is sent.
#define ANSWER_US (machine.emulated ? 10000000 : 1000000)
#define NMI_ROUNDS 5

static struct {
    const struct job *job;
    word_t abandoning;
    unsigned nmi_rounds;
    OWN_LINE word_t unfinished;
    OWN_LINE word_t finished; // apart, so that processor 0 sleeps on until the last one is done
} current;

static void start_task(void)
{
    // An NMI that came before there was anything to unwind has changed nothing.
    if (word_load(&current.abandoning, ACQUIRE))
        this_cpu()->stop.how = CPU_ABANDONED;
    else
        current.job->task(current.job->argument);
    this_cpu()->alert_handler = NULL;
    if (this_cpu()->tick_tsc || this_cpu()->call_tsc)
        timer_end_task();
}

static void do_share(struct cpu *cpu)
{
    paging_catch_up();
    if (!call_unwindable(start_task, &cpu->unwind_rsp)) {
        apic_end_interrupt(); // the NMI may have cut a handler short
        timer_end_task();
        cpu->alert_handler = NULL;
        cpu_reset_vector_state();
        interrupts_enable();
    }
    word_store(&cpu->has_job, false, RELEASE);
    if (word_add(&current.unfinished, -1, ACQ_REL) == 1) {
        word_store(&current.finished, true, RELEASE);
        if (cpu->index)
            cpu_wake(0);
    }
}

void jobs_serve(void)
{
    struct cpu *cpu = this_cpu();
    interrupts_enable();
    for (;;) {
        cpu_sleep_while(&cpu->has_job, false);
        do_share(cpu);
    }
}

bool cpus_run(const struct job *job)
{
    if (cpu_index() || current.job)
        panic("a task has started a job");
    for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++)
        cpus[cpu]->stop = (struct cpu_stop){0};
    unsigned count = job->cpus ? job->cpu_count : machine.cpu_count;
    current.job = job;
    current.nmi_rounds = 0;
    word_store(&current.abandoning, false, RELAXED);
    word_store(&current.unfinished, count, RELAXED);
    word_store(&current.finished, !count, RELAXED);

    for (unsigned index = 0; index < count; index++) {
        unsigned cpu = job->cpus ? job->cpus[index] : index;
        if (cpu >= machine.cpu_count || word_swap(&cpus[cpu]->has_job, true, SEQ_CST))
            panic("a job names processor %u, which is absent or named twice", cpu);
        if (cpu)
            cpu_wake(cpu);
    }
    timer_set_backstop(timer_deadline(job->limit_us));
    if (word_load(&cpus[0]->has_job, RELAXED))
        do_share(cpus[0]);
    cpu_sleep_while(&current.finished, false);
    timer_set_backstop(0);
    current.job = NULL;

    for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++)
        if (cpus[cpu]->stop.how != CPU_FINISHED)
            return false;
    return true;
}

struct cpu_stop cpu_last_stop(unsigned cpu)
{
    return cpus[cpu]->stop;
}

// Makes the handler return from call_unwindable, if this processor is inside it.
static bool unwind(struct trap_frame *frame, struct cpu_stop stop)
{
    struct cpu *cpu = this_cpu();
    uint64_t rsp = __atomic_exchange_n(&cpu->unwind_rsp, 0, __ATOMIC_SEQ_CST);
    if (!rsp)
        return false;
    cpu->stop = stop;
    frame->rip = (uint64_t)call_unwound;
    frame->rsp = rsp;
    frame->cs = SELECTOR_CODE; // the task may have been in ring 3
    frame->ss = SELECTOR_DATA;
    frame->rflags = 0; // interrupts stay off until do_share has tidied up
    return true;
}

static void abandon_own_task(struct trap_frame *frame)
{
    unwind(frame, (struct cpu_stop){CPU_ABANDONED, frame->rip, 0});
}

static void abandon_other_tasks(void)
{
    word_store(&current.abandoning, true, SEQ_CST);
    for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++) {
        if (cpu != cpu_index() && word_load(&cpus[cpu]->has_job, SEQ_CST)) {
            word_store(&cpus[cpu]->nmi_sent, true, SEQ_CST);
            apic_send(cpus[cpu]->apic_id, IPI_NMI);
        }
    }
}

bool jobs_take_nmi(struct trap_frame *frame)
{
    bool ours = word_swap(&this_cpu()->nmi_sent, false, SEQ_CST);
    if (word_load(&current.abandoning, ACQUIRE))
        abandon_own_task(frame);
    return ours;
}

bool jobs_take_crash(struct trap_frame *frame)
{
    if (!unwind(frame, (struct cpu_stop){CPU_CRASHED, frame->rip, (unsigned)frame->vector}))
        return false;
    if (!word_swap(&current.abandoning, true, SEQ_CST))
        abandon_other_tasks();
    return true;
}

void jobs_take_backstop(struct trap_frame *frame)
{
    // Its own task first: once that is unwound, no NMI can cut this handler short.
    abandon_own_task(frame);
    if (current.nmi_rounds++ == NMI_ROUNDS)
        for (unsigned cpu = 1; cpu < machine.cpu_count; cpu++)
            if (word_load(&cpus[cpu]->has_job, ACQUIRE))
                panic("processor %u does not answer an NMI", cpu);
    abandon_other_tasks();
    timer_set_backstop(timer_deadline(ANSWER_US));
}
