#include "host/native/linux/abandon.h"

#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#define ABANDON_SIGNAL SIGUSR1
#define SIGNAL_STACK_BYTES 32768

// From the linker.
extern const char __executable_start[], __etext[];

static _Thread_local sigjmp_buf *volatile way_out;
static _Thread_local volatile struct cpu_stop stop;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    sigjmp_buf *target = way_out;
    if (!target) {
        if (number != ABANDON_SIGNAL)
            panic("signal %d outside a task", number);
        return;
    }
    way_out = NULL;
    uintptr_t address = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    bool ours = address >= (uintptr_t)__executable_start && address < (uintptr_t)__etext;
    stop.how = number == ABANDON_SIGNAL ? CPU_ABANDONED : CPU_CRASHED;
    stop.position = ours ? address - (uintptr_t)__executable_start : 0;
    stop.trap = number;
    siglongjmp(*target, 1);
}

void abandon_install(void)
{
    static const int numbers[] = {ABANDON_SIGNAL, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    // SA_NODEFER leaves no signal blocked, so the jump need not restore a mask.
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        sigaction(numbers[i], &action, NULL);
}

// The handler needs a stack of its own when the task's has overflowed.
static void provide_signal_stack(void)
{
    static _Thread_local char signal_stack[SIGNAL_STACK_BYTES];
    static _Thread_local bool provided;
    stack_t stack;
    if (!provided && sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    provided = true;
}

struct cpu_stop run_abandonable(void (*task)(void *argument), void *argument)
{
    sigjmp_buf here;
    provide_signal_stack();
    if (sigsetjmp(here, 0))
        return (struct cpu_stop){stop.how, stop.position, stop.trap};
    way_out = &here;
    task(argument);
    way_out = NULL;
    return (struct cpu_stop){.how = CPU_FINISHED};
}

void abandon(pthread_t thread)
{
    pthread_kill(thread, ABANDON_SIGNAL);
}
