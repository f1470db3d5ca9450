// Stacks, and switching between them. A context is a saved stack pointer, so
// code that runs in one may switch stacks of its own.
#pragma once

#include "platform/base.h"

#pragma GCC visibility push(hidden)

// The top of a new stack, with a page below it that faults.
void *context_stack(size_t bytes);

// A context that calls `entry` on that stack. `entry` must not return.
void *context_new(void *stack_top, void (*entry)(void));

void context_switch(void **save, void *resume);

// Leaves the running context for good.
_Noreturn void context_jump(void *resume);

#pragma GCC visibility pop
