#include "host/native/model/context.h"

#include <sys/mman.h>

// Wide enough that no stack frame steps over it.
#define GUARD_BYTES 0x10000
#define SAVED_REGISTERS 6

// swapcontext would do, but it makes a system call for the signal mask. Only
// the registers that a callee must preserve are switched.
__asm__("    .text\n"
        "    .globl context_switch, context_jump\n"
        "    .hidden context_switch, context_jump\n"
        "context_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rdi\n"
        "context_jump:\n"
        "    mov %rdi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n");

void *context_stack(size_t bytes)
{
    char *low = mmap(NULL, GUARD_BYTES + bytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (low == MAP_FAILED || mprotect(low + GUARD_BYTES, bytes, PROT_READ | PROT_WRITE))
        panic("no memory for a stack of %zu bytes", bytes);
    return low + GUARD_BYTES + bytes;
}

void *context_new(void *stack_top, void (*entry)(void))
{
    uintptr_t *top = stack_top;
    *--top = 0; // the return address that a call would have pushed
    *--top = (uintptr_t)entry;
    for (unsigned i = 0; i < SAVED_REGISTERS; i++)
        *--top = 0;
    return top;
}
