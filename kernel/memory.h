// The kernel's side of platform/memory.h.
#pragma once

#include "platform/memory.h"

// Hands the boot loader's free memory to the heap, and turns on the kernel's page tables.
void memory_start(void);

// The number for mem_alloc_on and cpu_node of a node in acpi_tables. Numbers are given out from 0
// in the order of asking, so that nodes without a running processor leave no gaps.
unsigned memory_node(unsigned acpi_node);

// Takes back the numbers from `count` on.
void memory_keep_nodes(unsigned count);

// The address of whole zeroed pages, or 0. heap_give frees them.
uint64_t memory_pages(unsigned node, uint64_t bytes);
