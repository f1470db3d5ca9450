#include "drivers/acpi/guard.h"

#include <stdio.h>
#include <string.h>

#include "platform/cpus.h"
#include "platform/machine.h"
#include "platform/record.h"

#define STACK_LIMIT_BYTES 40960

unsigned aml_unresolved_names;

static bool abandoned;

static struct {
    void (*step)(void *argument);
    void *argument;
    uint64_t limit_us, deadline;
    uintptr_t stack_top; // 0 between steps
    void *escape[5];
    const char *broken_limit;
    unsigned errors;
    char first_error[160];
} guard;

bool aml_abandoned(void)
{
    return abandoned;
}

OUT_OF_LINE void aml_check_limits(void)
{
    if (!guard.stack_top)
        return;
    if (guard.stack_top - (uintptr_t)__builtin_frame_address(0) > STACK_LIMIT_BYTES)
        guard.broken_limit = "nests too deeply";
    else if (cpu_tsc() > guard.deadline)
        guard.broken_limit = "does not end";
    else
        return;
    __builtin_longjmp(guard.escape, 1);
}

void aml_message(const char *line)
{
    if (!strstr(line, "Error") && !strstr(line, "Exception"))
        return;
    if (strstr(line, "AE_NOT_FOUND"))
        aml_unresolved_names++;
    if (guard.stack_top && guard.errors++ == 0)
        snprintf(guard.first_error, sizeof guard.first_error, "%s", line);
}

void aml_forget_errors(void)
{
    guard.errors = 0;
}

static void run_step(void *unused)
{
    (void)unused;
    guard.deadline = cpu_tsc() + ticks_from_us(guard.limit_us);
    guard.stack_top = (uintptr_t)__builtin_frame_address(0);
    if (!__builtin_setjmp(guard.escape))
        guard.step(guard.argument);
}

bool aml_guard(const char *what, void (*step)(void *argument), void *argument, uint64_t limit_us)
{
    memset(&guard, 0, sizeof guard);
    guard.step = step;
    guard.argument = argument;
    guard.limit_us = limit_us;

    // As a job, the step has the backstop for faults, and for loops that never
    // come by aml_check_limits.
    static const unsigned first_cpu = 0;
    struct job job = {
        .task = run_step, .cpus = &first_cpu, .cpu_count = 1, .limit_us = 2 * limit_us};
    if (!cpus_run(&job))
        guard.broken_limit = cpu_last_stop(0).how == CPU_CRASHED ? "faults" : "does not end";
    guard.stack_top = 0;

    if (guard.broken_limit) {
        abandoned = true;
        record_warning("ACPI: %s: the firmware's code %s; going on without it", what,
                       guard.broken_limit);
    } else if (guard.errors) {
        record_warning("ACPI: %s: %s", what, guard.first_error);
    }
    return !guard.broken_limit;
}
