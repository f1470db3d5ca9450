// cpus_run. Each task gets a fresh context, processor 0's too, while the
// caller's waits aside. Abandoning a task is then just forgetting its context.
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#include "host/native/model/context.h"
#include "host/native/model/lines.h"
#include "host/native/model/sleep.h"
#include "host/native/model/timeline.h"

#define TASK_STACK_BYTES 0x40000
#define SIGNAL_STACK_BYTES 0x20000
#define WATCHDOG_SECONDS 2 // of processor time

static const struct job *running;
static unsigned unfinished;
static void *caller;

static _Noreturn void end_job(void)
{
    context_jump(caller);
}

static void fire_backstop(void *unused)
{
    (void)unused;
    end_job();
}

static struct event backstop = {.fire = fire_backstop};

void jobs_deadlock(void)
{
    if (!running)
        panic("processor 0 waits for ever, at %p", self->position);
    end_job();
}

void jobs_fault(int signal)
{
    if (!running)
        panic("%s at %p", strsignal(signal), self->position);
    self->stop = (struct cpu_stop){.how = CPU_CRASHED, .trap = (unsigned)signal};
    end_job();
}

static const void *interrupted_at(const void *context)
{
    return (const void *)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static void on_crash(int signal, siginfo_t *info, void *context)
{
    (void)info;
    self->position = interrupted_at(context);
    jobs_fault(signal);
}

// A loop that calls no operation lets no virtual time pass, and would never meet the backstop.
static void on_watchdog(int signal, siginfo_t *info, void *context)
{
    static uint64_t seen_ps;
    (void)signal, (void)info;
    if (running && seen_ps == now_ps + ahead_ps) {
        self->position = interrupted_at(context);
        end_job();
    }
    seen_ps = now_ps + ahead_ps;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
    // The handlers may never return, so they must not leave their signal blocked.
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    sigaction(signal, &action, NULL);
}

void jobs_init(void)
{
    EACH_THREAD (thread)
        thread->stack_top = context_stack(TASK_STACK_BYTES);

    char *top = context_stack(SIGNAL_STACK_BYTES);
    sigaltstack(&(stack_t){.ss_sp = top - SIGNAL_STACK_BYTES, .ss_size = SIGNAL_STACK_BYTES}, NULL);
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
        handle(crashes[i], on_crash);
    handle(SIGVTALRM, on_watchdog);
    struct timeval period = {.tv_sec = WATCHDOG_SECONDS};
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){period, period}, NULL);
}

static void run_task(void)
{
    sleep_end();
    running->task(running->argument);
    catch_up();
    self->stop.how = CPU_FINISHED;
    self->tick_ps = NEVER;
    sleep_idle(self);
    if (!--unfinished)
        end_job();
    timeline_block(NEVER);
}

static void start_task(unsigned cpu)
{
    if (cpu >= model.thread_count || model.threads[cpu].resume.slot)
        panic("a job names processor %u, which is absent or named twice", cpu);
    struct thread *thread = &model.threads[cpu];
    thread->context = context_new(thread->stack_top, run_task);
    thread->position = NULL;
    thread->stop.how = CPU_ABANDONED;
    timeline_resume(thread, now_ps + (cpu ? interrupt_latency_ps() : 0));
}

bool cpus_run(const struct job *job)
{
    if (running)
        panic("cpus_run was called from a task");
    catch_up();
    lines_forget();
    disturbances_begin_job();
    EACH_THREAD (thread)
        thread->stop = (struct cpu_stop){.how = CPU_FINISHED};
    unfinished = job->cpus ? job->cpu_count : model.thread_count;
    if (!unfinished)
        return true;
    for (unsigned i = 0; i < unfinished; i++)
        start_task(job->cpus ? job->cpus[i] : i);
    if (!self->resume.slot)
        sleep_idle(self);

    running = job;
    timer_start(&backstop, ps_from_ns((double)job->limit_us * 1000));
    timeline_dispatch(&caller);
    running = NULL;
    timer_cancel(&backstop);

    timeline_clear();
    lines_forget();
    EACH_THREAD (thread) {
        if (thread->stop.how == CPU_FINISHED)
            continue;
        thread->stop.position = (uintptr_t)thread->position;
        sleep_idle(thread);
    }
    self = model.threads;
    sleep_end();
    return !unfinished;
}

struct cpu_stop cpu_last_stop(unsigned cpu)
{
    return model.threads[cpu].stop;
}

unsigned cpu_index(void)
{
    return self->index;
}

unsigned cpu_node(unsigned cpu)
{
    return model.threads[cpu].core->package->index;
}
