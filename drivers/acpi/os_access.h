// How AML reaches memory, ports and PCI configuration space.
#pragma once

#include "drivers/acpi/acpica.h"

// Counts those reads. A result that took none follows from the tables alone.
extern uint64_t aml_outside_reads;

// The handler of SystemMemory regions. ACPICA's own maps whole pages and
// writes wherever it is told to.
acpi_status aml_memory_handler(u32 function, acpi_physical_address address, u32 bit_width,
                               u64 *value, void *handler_context, void *region_context);
