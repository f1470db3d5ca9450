// Waits and wakes that keep their caller's registers: see include/locks/wait.h.
#include "host/native/preload/library.h"

// The caller does not know that it makes a call, so its stack may be unaligned.
#define KEEPING(name, function) \
    __attribute__((no_caller_saved_registers, force_align_arg_pointer, \
                   target("general-regs-only"))) uint64_t \
    name(const word_t *word, uint64_t a, uint64_t b) \
    { \
        return function(word, a, b); \
    }

static OUT_OF_LINE uint64_t wait_plainly(const word_t *word, uint64_t seen, uint64_t place)
{
    return (wait_for_change)(&preload_self.waiter, word, seen, place);
}

static OUT_OF_LINE uint64_t spin_plainly(const word_t *word, uint64_t seen, uint64_t unused)
{
    (void)unused;
    return spin_for_change(&preload_self.waiter, word, seen, preload_self.waiter.relax);
}

static OUT_OF_LINE uint64_t wake_plainly(const word_t *word, uint64_t most, uint64_t unused)
{
    wake_waiters(&preload_self.waiter, word, most);
    return unused;
}

KEEPING(keeping_wait, wait_plainly)
KEEPING(keeping_spin, spin_plainly)
KEEPING(keeping_wake, wake_plainly)
