#include "kernel/paging.h"

#include "drivers/board/x86.h"
#include "kernel/cpu.h"
#include "kernel/memory.h"
#include "kernel/multiboot.h"
#include "platform/physical.h"
#include "platform/registers.h"

#define PHYSICAL_WINDOW UINT64_C(0xFFFF800000000000)
#define RING3_WINDOW UINT64_C(0x00007F8000000000)
#define LARGE_PAGE_BYTES BIT(21)

#define PTE_P BIT(0)
#define PTE_RW BIT(1)
#define PTE_US BIT(2)
#define PTE_PWT BIT(3)
#define PTE_PCD BIT(4)
#define PTE_A BIT(5)
#define PTE_D BIT(6)
#define PTE_PS BIT(7)
#define PTE_ADDRESS UINT64_C(0x000FFFFFFFFFF000)

#define WRITE_BACK 0
#define WRITE_COMBINING PTE_PWT
#define UNCACHED (PTE_PWT | PTE_PCD)

// Accessed and dirty from the start, so that no first touch inside a window has to set them.
#define PTE_USED (PTE_P | PTE_RW | PTE_A)

// In the kernel's image, since a starting processor loads CR3 with 32 bits.
_Alignas(PAGE_BYTES) uint64_t kernel_pml4[512];

static uint64_t address_end; // an entry with a higher address would fault; 0 before paging_start
static uint64_t unmappings;

// Maps a large page if `bytes` and the alignment allow, else a small one, unless the address is
// mapped already. Returns how many bytes from `address` on are now known to be mapped; 0 if
// there is no memory for a table.
static uint64_t map_page(uint64_t address, uint64_t physical, uint64_t bytes, uint64_t caching)
{
    // A large page must not span memory types, and the first 2 MiB have several.
    bool large =
        bytes >= LARGE_PAGE_BYTES && physical && !((address | physical) % LARGE_PAGE_BYTES);
    uint64_t *table = kernel_pml4;
    for (unsigned shift = 39;; shift -= 9) {
        uint64_t *entry = &table[bits(address, shift + 8, shift)];
        if (!*entry && (shift == 12 || (shift == 21 && large)))
            *entry = physical | PTE_USED | PTE_D | caching | (shift == 21 ? PTE_PS : 0);
        if (!*entry) {
            uint64_t new_table = memory_pages(ANY_NODE, PAGE_BYTES);
            if (!new_table)
                return 0;
            *entry = new_table | PTE_USED;
        }
        if (shift == 12 || *entry & PTE_PS)
            return BIT(shift) - address % BIT(shift);
        table = (uint64_t *)(*entry & PTE_ADDRESS);
    }
}

static bool map(uint64_t address, uint64_t physical, uint64_t bytes, uint64_t caching)
{
    uint64_t step = 1;
    for (uint64_t done = 0; step && done < bytes; done += step)
        step = map_page(address + done, physical + done, bytes - done, caching);
    __asm__ volatile("" ::: "memory"); // the entries come before any use of the pages
    return step;
}

void paging_start(void)
{
    for (unsigned index = 0; index < boot_info.usable.count; index++) {
        struct range range = boot_info.usable.at[index];
        uint64_t start = align_up(MAX(range.start, PAGE_BYTES), PAGE_BYTES);
        uint64_t end = align_down(MIN(range.end, PHYSICAL_END), PAGE_BYTES);
        if (start < end && !map(start, start, end - start, WRITE_BACK))
            panic("too little memory below 4 GiB for the page tables");
    }
    WRITE_CR(3, kernel_pml4);
    address_end = MIN(PHYSICAL_END, BIT(bits(cpu_cpuid(0x80000008, 0).eax, 5, 0)));
}

static void *map_in_window(uint64_t address, size_t bytes, uint64_t device_caching)
{
    if (address >= address_end || bytes > address_end - address)
        return NULL;
    uint64_t end = align_up(address + MAX(bytes, 1), PAGE_BYTES);
    for (uint64_t at = align_down(address, PAGE_BYTES), step; at < end; at += step) {
        step = MIN(end, align_up(at + 1, LARGE_PAGE_BYTES)) - at;
        uint64_t ram_bytes = ranges_overlap(&boot_info.ram, at, at + step);
        if (ram_bytes && ram_bytes < step) {
            step = PAGE_BYTES;
            ram_bytes = ranges_overlap(&boot_info.ram, at, at + step);
        }
        if (!map(PHYSICAL_WINDOW + at, at, step, ram_bytes ? WRITE_BACK : device_caching))
            return NULL;
    }
    return (void *)(PHYSICAL_WINDOW + address);
}

void *physical_map(uint64_t address, size_t bytes)
{
    return map_in_window(address, bytes, UNCACHED);
}

void *paging_map_framebuffer(uint64_t address, size_t bytes)
{
    return map_in_window(address, bytes, WRITE_COMBINING);
}

uint64_t paging_show_to_ring3(uint64_t address)
{
    static _Alignas(PAGE_BYTES) uint64_t tables[3][512];
    const uint64_t flags = PTE_P | PTE_US | PTE_A;
    tables[2][0] = align_down(address, PAGE_BYTES) | flags;
    tables[1][0] = (uint64_t)tables[2] | flags;
    tables[0][0] = (uint64_t)tables[1] | flags;
    kernel_pml4[bits(RING3_WINDOW, 47, 39)] = (uint64_t)tables[0] | flags;
    return RING3_WINDOW + address % PAGE_BYTES;
}

uint64_t paging_unmap(uint64_t address, uint64_t bytes)
{
    uint64_t first = 0;
    for (uint64_t at = address; at < address + bytes; at += PAGE_BYTES) {
        uint64_t *entry = NULL, *table = kernel_pml4;
        for (unsigned shift = 39; table && shift >= 12; shift -= 9) {
            entry = &table[bits(at, shift + 8, shift)];
            table = (uint64_t *)(*entry & PTE_ADDRESS);
        }
        if (at == address)
            first = (uint64_t)table;
        *entry = 0;
    }
    unmappings++;
    paging_catch_up();
    return first;
}

bool paging_map_pages(uint64_t address, uint64_t physical, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes; done += PAGE_BYTES)
        if (!map(address + done, physical + done, PAGE_BYTES, WRITE_BACK))
            return false;
    return true;
}

void paging_catch_up(void)
{
    struct cpu *cpu = this_cpu();
    if (cpu->unmappings_seen != unmappings) {
        cpu->unmappings_seen = unmappings;
        WRITE_CR(3, kernel_pml4);
    }
}
