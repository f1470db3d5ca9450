// Tells metal from emulators and virtual machines. The hypervisor bit does not settle it: Bochs
// leaves it clear, and QEMU can be told to.
#pragma once

#include "drivers/board/smbios.h"

struct clues {
    bool hypervisor_bit;
    char hypervisor[13]; // EBX, ECX and EDX of leaf 40000000h, whatever the bit says
    const char *brand, *acpi_oem_id;
    const struct smbios *smbios;
    uint32_t host_bridge; // device and vendor
    uint16_t host_bridge_subsystem_vendor;
};

// A name for machine.platform.
const char *identify_platform(const struct clues *clues);
