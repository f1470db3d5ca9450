// What it takes to raise SMIs in the middle of any load.
#pragma once

#include "platform/base.h"

// The FADT's SMI_CMD, and the commands that the FADT defines for it.
struct smi_port {
    uint16_t port;
    uint8_t acpi_enable, acpi_disable, s4bios_req, pstate_cnt, cst_cnt;
};

// False if there is no such port, or it is out of reach.
bool firmware_smi_port(struct smi_port *found);

// Inside a task, with machine.privileged: interrupts the calling processor once,
// when its TSC reaches `tsc`; 0 cancels. It is independent of the tick, and not
// counted as a disturbance. The handler runs with interrupts off and every
// register saved. It may ask for the next call, and must not switch threads.
void cpu_call_at(uint64_t tsc, void (*handler)(void));
