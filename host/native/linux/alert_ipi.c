// The alert's interrupt as a signal. It is held back by a flag, since changing
// the signal mask would be a system call.
#include "platform/alert_ipi.h"

#include <errno.h>
#include <signal.h>

#include "host/native/linux/linux.h"

#define ALERT_SIGNAL SIGUSR2

static _Thread_local void (*own_handler)(void *argument);
static _Thread_local void *own_argument;
static _Thread_local word_t held, pending;

// The fences keep the compiler from moving accesses out of the held stretch.
static void set_held(bool value)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    word_store(&held, value, RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

bool cpu_hold_interrupts(void)
{
    bool were_admitted = !word_load(&held, RELAXED);
    set_held(true);
    return were_admitted;
}

void cpu_admit_interrupts(bool were_admitted)
{
    if (!were_admitted)
        return;
    for (set_held(false); word_load(&pending, RELAXED); set_held(false)) {
        set_held(true);
        word_store(&pending, false, RELAXED);
        word_add(linux_alerts_taken(), 1, SEQ_CST);
        if (own_handler)
            own_handler(own_argument);
    }
}

static void on_signal(int number)
{
    (void)number;
    int saved_errno = errno;
    word_store(&pending, true, RELAXED);
    cpu_admit_interrupts(!word_load(&held, RELAXED));
    errno = saved_errno;
}

void linux_install_alerts(void)
{
    // An abandoned handler never returns, so it must not leave the signal blocked.
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NODEFER};
    sigaction(ALERT_SIGNAL, &action, NULL);
}

void linux_end_alerts(void)
{
    cpu_set_alert_handler(NULL, NULL);
    cpu_admit_interrupts(true);
}

void cpu_set_alert_handler(void (*handler)(void *argument), void *argument)
{
    bool were_admitted = cpu_hold_interrupts();
    own_handler = handler;
    own_argument = argument;
    cpu_admit_interrupts(were_admitted);
}

void cpu_send_alert(unsigned cpu)
{
    linux_signal(cpu, ALERT_SIGNAL);
}

const word_t *cpu_alerts_taken(void)
{
    return linux_alerts_taken();
}
