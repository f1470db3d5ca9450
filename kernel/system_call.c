// The least that a system call can be: SYSCALL, the service, SYSRET. Ring 3 sees
// one page of code, never touches the stack, and runs with interrupts off.
#include "platform/system_call.h"

#include "drivers/board/x86.h"
#include "kernel/cpu.h"
#include "kernel/paging.h"
#include "platform/registers.h"

#define IA32_EFER 0xC0000080
#define IA32_STAR 0xC0000081
#define IA32_LSTAR 0xC0000082
#define IA32_FMASK 0xC0000084
#define EFER_SCE BIT(0)

extern const char ring3_code[], system_call_entry[];
uint64_t ring3_visit(void (*service)(const void *), const void *argument, uint64_t code,
                     void *trap_stack_slot);

// R12 holds the service until it has been called, and 0 for the call that ends the visit.
__asm__(".macro read_tsc\n"
        "    lfence; rdtsc; lfence\n"
        "    shl $32, %rdx\n"
        "    or %rdx, %rax\n"
        ".endm\n"
        ".pushsection .text\n"
        ".balign 64\n" // so that it lies within one page
        "ring3_code:\n"
        "    read_tsc\n"
        "    mov %rax, %rbx\n"
        "    syscall\n"
        "    read_tsc\n"
        "    syscall\n"
        "ring3_visit:\n"
        "    push %rbx; push %r12; push %r13\n"
        "    mov %rsp, (%rcx)\n"
        "    mov %rdi, %r12\n"
        "    mov %rsi, %rdi\n"
        "    mov %rdx, %rcx\n"
        "    mov $2, %r11d\n" // RFLAGS, with only its fixed bit
        "    sysretq\n"
        "system_call_entry:\n"
        "    test %r12, %r12\n"
        "    jz 1f\n"
        "    push %rcx; push %r11\n"
        "    call *%r12\n"
        "    pop %r11; pop %rcx\n"
        "    xor %r12d, %r12d\n"
        "    sysretq\n"
        "1:  sub %rbx, %rax\n"
        "    pop %r13; pop %r12; pop %rbx\n"
        "    ret\n"
        ".popsection");

static void do_nothing(const void *unused)
{
    (void)unused;
}

bool system_call_timed(void (*service)(const void *argument), const void *argument, uint64_t *ticks)
{
    uint64_t efer, code = paging_show_to_ring3((uint64_t)ring3_code);
    // SYSRET takes the stack's selector from 8 above this base, and the code's from 16 above.
    uint64_t star = (uint64_t)(SELECTOR_USER_DATA - 8) << 48 | (uint64_t)SELECTOR_CODE << 32;
    if (!msr_read(IA32_EFER, &efer) || !msr_write(IA32_STAR, star) ||
        !msr_write(IA32_LSTAR, (uint64_t)system_call_entry) || !msr_write(IA32_FMASK, 0) ||
        !msr_write(IA32_EFER, efer | EFER_SCE))
        return false;
    bool enabled = interrupts_disable();
    char *trap_stack_slot = (char *)&this_cpu()->tss + offsetof(struct tss, rsp);
    ring3_visit(do_nothing, NULL, code, trap_stack_slot); // fills the TLB and the caches
    *ticks = ring3_visit(service, argument, code, trap_stack_slot);
    interrupts_restore(enabled);
    msr_write(IA32_EFER, efer);
    return true;
}
