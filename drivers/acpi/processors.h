// The processor objects of the namespace, and the states that they list.
#pragma once

#include "drivers/acpi/acpica.h"
#include "platform/firmware.h"

// One entry of _CST, as the firmware wrote it.
struct acpi_cst_entry {
    struct acpi_generic_address where;
    uint32_t type, latency_us, power_mw;
};

struct acpi_processor {
    acpi_handle handle; // NULL if the namespace has no object for it
    struct firmware_cpu usable;

    // The lists before anything was dropped from them. NULL where there is none.
    struct firmware_pstate *pss;
    struct acpi_cst_entry *cst;
    unsigned pss_count, cst_count;
    // Set if the firmware looked at memory or a port to make the list.
    bool pss_read_outside, cst_read_outside;
};

// Fills in what firmware_cpu gives out. The AML must be loaded.
void acpi_read_processors(const uint32_t *apic_ids, unsigned cpu_count);

// The running processor that the namespace names first; NULL if it names none.
const struct acpi_processor *acpi_first_processor(void);

// Tells firmware that manages the states by itself to stop.
void acpi_take_processor_control(void);

// Evaluates the objects of one processor.
void acpi_read_states(struct acpi_processor *cpu);
