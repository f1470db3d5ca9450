; From the loader, and from a start-up IPI, into long mode.

MULTIBOOT2_HEADER equ 0xE85250D6
TAG_OPTIONAL      equ 1

CR0_PE  equ 1 << 0
CR0_MP  equ 1 << 1
CR0_ET  equ 1 << 4
CR0_NE  equ 1 << 5
CR0_WP  equ 1 << 16
CR0_PG  equ 1 << 31
CR4_PAE        equ 1 << 5
CR4_OSFXSR     equ 1 << 9
CR4_OSXMMEXCPT equ 1 << 10
IA32_EFER equ 0xC0000080
EFER_LME  equ 1 << 8
CPUID_LM  equ 1 << 29

PAGE_TABLE equ 0x03 ; present, writable
PAGE_LARGE equ 0x83

CODE64 equ 0x08
DATA   equ 0x10
CODE32 equ 0x18

extern kernel_main, smp_enter, smp_stack, kernel_pml4
global start, trampoline, trampoline_end

section .multiboot progbits alloc noexec nowrite align=8
header:
    dd MULTIBOOT2_HEADER, 0, .end - header, -(MULTIBOOT2_HEADER + .end - header) & 0xFFFFFFFF
    dw 4, TAG_OPTIONAL ; console flags: EGA text will do, and so will no console
    dd 12, 2
    align 8, db 0
    dw 5, TAG_OPTIONAL ; a framebuffer of any size, at best 32 bits deep
    dd 20, 0, 0, 32
    align 8, db 0
    dd 0, 8
.end:

section .text
bits 32
start:
    cli
    cld
    mov edi, eax ; kernel_main's arguments
    mov esi, ebx

    mov eax, 0x80000001
    cpuid
    test edx, CPUID_LM
    jz no_long_mode

    ; The first 4 GiB at their own addresses, until paging_start knows what is RAM.
    mov dword [boot_pml4], boot_pdpt + PAGE_TABLE
%assign gib 0
%rep 4
    mov dword [boot_pdpt + 8 * gib], boot_directories + 4096 * gib + PAGE_TABLE
%assign gib gib + 1
%endrep
    xor ecx, ecx
    mov eax, PAGE_LARGE
.map:
    mov [boot_directories + 8 * ecx], eax
    inc ecx
    add eax, 1 << 21
    jnc .map

    lgdt [gdt_pointer]
    mov ebx, boot_pml4
    mov ebp, first_processor
    jmp long_mode

no_long_mode:
    mov esi, .message
    mov edi, 0xB8000
    mov ah, 0x4F
.print:
    lodsb
    stosw
    test al, al
    jnz .print
.stop:
    hlt
    jmp .stop
.message: db "barebench needs a 64-bit processor", 0

other_processor32:
    mov ebx, kernel_pml4
    mov ebp, other_processor

; Turns on paging with the tables at EBX, and goes on at EBP. It needs no stack.
long_mode:
    mov eax, DATA
    mov ds, eax
    mov es, eax
    mov ss, eax
    mov eax, CR4_PAE | CR4_OSFXSR | CR4_OSXMMEXCPT
    mov cr4, eax
    mov cr3, ebx
    mov ecx, IA32_EFER
    rdmsr
    or eax, EFER_LME
    wrmsr
    ; The whole register is written: a processor may arrive with its caches off (CD, NW).
    mov eax, CR0_PG | CR0_WP | CR0_NE | CR0_ET | CR0_MP | CR0_PE
    mov cr0, eax
    jmp CODE64:.wide
bits 64
.wide:
    mov eax, ebp ; the registers' upper halves are undefined after the switch
    xor ebp, ebp ; backtraces end here
    jmp rax

first_processor:
    mov esp, boot_stack_top
    mov edi, edi
    mov esi, esi
    call kernel_main

other_processor:
    ; Taking the stack claims the start. One that comes after its time finds none.
    xor esp, esp
    xchg rsp, [smp_stack]
    test rsp, rsp
    jz .late
    call smp_enter
.late:
    hlt
    jmp .late

; Copied to a page below 1 MiB, where a processor starts with CS at that page and IP 0.
bits 16
trampoline:
    cli
    o32 lgdt [cs:gdt_pointer - trampoline]
    mov eax, cr0
    or al, CR0_PE
    mov cr0, eax
    jmp dword CODE32:other_processor32
gdt_pointer:
    dw gdt.end - gdt - 1
    dd gdt
trampoline_end:

section .data
align 8
gdt:
    dq 0
    dq 0x00AF9B000000FFFF ; CODE64
    dq 0x00CF93000000FFFF ; DATA
    dq 0x00CF9B000000FFFF ; CODE32
.end:

section .bss align=4096
boot_pml4:        resb 4096
boot_pdpt:        resb 4096
boot_directories: resb 4 * 4096
                  resb 16384
boot_stack_top:

section .note.GNU-stack noalloc noexec nowrite progbits
