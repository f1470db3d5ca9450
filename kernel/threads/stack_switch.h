// Switching between stacks. Only the registers that a call must keep are
// saved: a preempted thread's others lie in its interrupt frame.
#pragma once

#include "platform/base.h"

// Saves the stack pointer in *from, and carries on where `to` was saved.
void stack_switch(void **from, void *to);

// A stack pointer for stack_switch that calls `start`, which must not return.
void *stack_prime(void *stack, size_t bytes, void (*start)(void));
