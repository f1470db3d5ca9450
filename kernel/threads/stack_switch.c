#include "kernel/threads/stack_switch.h"

#define SAVED_REGISTERS 6

__asm__(".pushsection .text\n"
        ".globl stack_switch\n"
        ".type stack_switch, @function\n"
        "stack_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".size stack_switch, . - stack_switch\n"
        ".popsection");

void *stack_prime(void *stack, size_t bytes, void (*start)(void))
{
    uintptr_t *top = (uintptr_t *)((char *)stack + bytes);
    *--top = 0; // where a call would have put its return address, which aligns the stack
    *--top = (uintptr_t)start;
    for (int i = 0; i < SAVED_REGISTERS; i++)
        *--top = 0;
    return top;
}
