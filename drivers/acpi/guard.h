// AML is a program that somebody else wrote, so it runs within limits.
//
// A While loop that goes on too long and too deep a recursion are errors that
// ACPICA unwinds by itself, and cost only the method. Anything else that runs
// out of time or stack, or faults, is abandoned where it stands. That leaves
// the interpreter half-way through something, so it is not entered again.
#pragma once

#include "platform/base.h"

#define AML_LOOP_LIMIT_S 2
#define AML_STEP_LIMIT_US UINT64_C(10000000)

// Runs one step on processor 0. `what` names it in a warning, which also tells
// of any errors that ACPICA printed. False if the step was abandoned.
bool aml_guard(const char *what, void (*step)(void *argument), void *argument, uint64_t limit_us);

// True once a step has been abandoned.
bool aml_abandoned(void);

// For the OS layer: does not return if the step under way is past a limit.
void aml_check_limits(void);

// For the OS layer: a whole line that ACPICA printed.
void aml_message(const char *line);

// Drops the errors that the step has had so far, once its caller has reported them.
void aml_forget_errors(void);

// How many names ACPICA has failed to find.
extern unsigned aml_unresolved_names;
