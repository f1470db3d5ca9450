; What C cannot say about traps, stacks and sleeping. kernel/vectors.h declares it all.

VECTOR_WAKE equ 0xE0 ; as in drivers/board/apic.h
X2APIC_EOI  equ 0x80B

extern trap_handle, apic_eoi_register
global trap_entries, msr_read, msr_write, msr_read_at, msr_write_at, msr_faulted
global halt_until_interrupt, halt_at, call_unwindable, call_unwound, call_on_stack

section .text
bits 64

%assign vector 0
%rep 256
entry %+ vector:
%if vector == VECTOR_WAKE
    jmp wake
%else
  %if !(vector == 8 || (vector >= 10 && vector <= 14) || vector == 17 || vector == 21 || \
        vector == 29 || vector == 30)
    push 0 ; where the others have an error code
  %endif
    push vector
    jmp trap
%endif
%assign vector vector + 1
%endrep

; Builds a struct trap_frame. Handlers are compiled without AVX, and SSE instructions leave the
; upper parts of the vector registers alone, so FXSAVE keeps all that a handler can change.
trap:
%define SAVED rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
%macro push_all 1-*
  %rep %0
    %rotate -1
    push %1
  %endrep
%endmacro
%macro pop_all 1-*
  %rep %0
    pop %1
    %rotate 1
  %endrep
%endmacro
    push_all SAVED
    cld
    mov rbx, rsp
    sub rsp, 512
    and rsp, -16
    fxsave64 [rsp]
    mov rdi, rbx
    call trap_handle
    fxrstor64 [rsp]
    mov rsp, rbx
    pop_all SAVED
    add rsp, 16
    iretq

; The wake-up IPI is inside measured latencies, so it does nothing but its EOI.
wake:
    push_all rax, rcx, rdx
    mov rax, [apic_eoi_register]
    test rax, rax
    jz .x2apic
    mov dword [rax], 0
    jmp .done
.x2apic:
    mov ecx, X2APIC_EOI
    xor edx, edx
    wrmsr
.done:
    pop_all rax, rcx, rdx
    iretq

msr_read:
    mov qword [rsi], 0
    mov ecx, edi
msr_read_at:
    rdmsr
    shl rdx, 32
    or rax, rdx
    mov [rsi], rax
    mov eax, 1
    ret

msr_write:
    mov ecx, edi
    mov eax, esi
    mov rdx, rsi
    shr rdx, 32
msr_write_at:
    wrmsr
    mov eax, 1
    ret

msr_faulted:
    xor eax, eax
    ret

; STI takes effect one instruction late, so no interrupt slips in before the HLT.
halt_until_interrupt:
    sti
halt_at:
    hlt
    ret

%define CALLEE_SAVED rbx, rbp, r12, r13, r14, r15, rsi
call_unwindable:
    push_all CALLEE_SAVED
    mov rbx, rsi
    mov [rbx], rsp
    call rdi
    mov qword [rbx], 0
    pop_all CALLEE_SAVED
    mov eax, 1
    ret
call_unwound:
    pop_all CALLEE_SAVED
    xor eax, eax
    ret

call_on_stack:
    mov rsp, rsi
    xor ebp, ebp
    call rdi
    ud2

section .rodata
align 8
trap_entries:
%assign vector 0
%rep 256
    dq entry %+ vector
%assign vector vector + 1
%endrep

section .note.GNU-stack noalloc noexec nowrite progbits
