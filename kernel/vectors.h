// The routines of vectors.asm.
#pragma once

#include "platform/base.h"

struct trap_frame {
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15;
    uint64_t vector, error;
    uint64_t rip, cs, rflags, rsp, ss;
};

extern const uint64_t trap_entries[256];

// Every entry but the wake-up IPI's calls this, with interrupts off.
void trap_handle(struct trap_frame *frame);

// The RDMSR and WRMSR of msr_read and msr_write, and where they go on after a fault.
extern const char msr_read_at[], msr_write_at[], msr_faulted[];

// Enables interrupts and halts, in one step. `halt_at` is its one-byte HLT.
void halt_until_interrupt(void);
extern const char halt_at[];

// Calls `function`, during which *unwind_rsp is not 0, and returns true. A handler makes it
// return false at once by resuming at `call_unwound` with that stack pointer.
bool call_unwindable(void (*function)(void), uint64_t *unwind_rsp);
extern const char call_unwound[];

_Noreturn void call_on_stack(void (*function)(void), uint64_t stack_top);
