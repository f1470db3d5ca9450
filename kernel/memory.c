#include "kernel/memory.h"

#include <string.h>

#include "drivers/acpi/acpi.h"
#include "drivers/board/x86.h"
#include "kernel/heap.h"
#include "kernel/multiboot.h"
#include "kernel/paging.h"
#include "platform/physical.h"

#define LOW_MEMORY_END BIT(20) // below it the firmware's word is least to be trusted
#define BOOT_MAP_END BIT(32)
#define BLOCK_IN_USE UINT64_C(0x6B636F6C62626221)

// It takes up the LINE_BYTES before a block.
struct header {
    uint64_t bytes;
    uint64_t mark;
};

static unsigned *acpi_nodes, node_count;

static void give_free_memory(uint64_t from, uint64_t to)
{
    for (unsigned index = 0; index < boot_info.free.count; index++) {
        uint64_t start = align_up(MAX(boot_info.free.at[index].start, from), PAGE_BYTES);
        uint64_t end = align_down(MIN(boot_info.free.at[index].end, to), PAGE_BYTES);
        if (start < end)
            heap_give(start, end - start);
    }
}

void memory_start(void)
{
    give_free_memory(LOW_MEMORY_END, BOOT_MAP_END);
    paging_start();
    give_free_memory(BOOT_MAP_END, PHYSICAL_END);
}

unsigned memory_node(unsigned acpi_node)
{
    if (!acpi_nodes)
        acpi_nodes = mem_require((acpi_tables.cpu_count + 1) * sizeof *acpi_nodes);
    for (unsigned node = 0; node < node_count; node++)
        if (acpi_nodes[node] == acpi_node)
            return node;
    acpi_nodes[node_count] = acpi_node;
    return node_count++;
}

void memory_keep_nodes(unsigned count)
{
    node_count = count;
}

static void *take_zeroed(unsigned node, uint64_t bytes, uint64_t alignment)
{
    uint64_t start = 0;
    for (unsigned index = 0; node < node_count && index < acpi_tables.memory_count; index++) {
        const struct acpi_memory_range *range = &acpi_tables.memory[index];
        struct range within = {range->start, range->start + range->bytes};
        if (!start && range->node == acpi_nodes[node])
            start = heap_take(bytes, alignment, within);
    }
    if (!start)
        start = heap_take(bytes, alignment, (struct range){0, PHYSICAL_END});
    return start ? memset((void *)start, 0, bytes) : NULL;
}

uint64_t memory_pages(unsigned node, uint64_t bytes)
{
    return (uint64_t)take_zeroed(node, bytes, PAGE_BYTES);
}

bool physical_is_ours(uint64_t address, size_t bytes)
{
    uint64_t end = address + MIN(bytes, UINT64_MAX - address);
    return end > LOW_MEMORY_END &&
           ranges_overlap(&boot_info.usable, MAX(address, LOW_MEMORY_END), end);
}

void *mem_alloc_on(unsigned node, size_t bytes)
{
    if (bytes >= PHYSICAL_END)
        return NULL;
    uint64_t total = LINE_BYTES + align_up(bytes, LINE_BYTES);
    struct header *header = take_zeroed(node, total, LINE_BYTES);
    if (!header)
        return NULL;
    *header = (struct header){total, BLOCK_IN_USE};
    return (char *)header + LINE_BYTES;
}

void mem_free(void *memory)
{
    if (!memory)
        return;
    struct header *header = (struct header *)((char *)memory - LINE_BYTES);
    if (header->mark != BLOCK_IN_USE)
        panic("%p is freed, but is no block of the heap or was overrun", memory);
    header->mark = 0;
    heap_give((uint64_t)header, header->bytes);
}
