/* The lists of base.h are not named here: the linker puts each such section after its like,
   and defines its __start_ and __stop_ symbols. */
ENTRY(start)

SECTIONS
{
    . = 2M;
    kernel_start = .;
    .text : {
        KEEP(*(.multiboot))
        *(.text .text.*)
        kernel_text_end = .;
    }
    .rodata : ALIGN(4K) { *(.rodata .rodata.*) }
    .note.gnu.build-id : {
        kernel_build_id_note = .;
        *(.note.gnu.build-id)
    }
    .data : ALIGN(4K) { *(.data .data.*) }
    .bss : ALIGN(4K) {
        *(.bss .bss.* COMMON)
        . = ALIGN(4K);
        kernel_end = .;
    }
    /DISCARD/ : { *(.eh_frame .note.* .comment) }
}

ASSERT(kernel_end <= 8M, "OVMF keeps memory at 8 MiB: take large arrays from the heap")
