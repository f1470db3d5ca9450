#include "kernel/identity.h"

#include <string.h>

#define PCI_SUBSYSTEM_QEMU 0x1AF4

// Boards of the 1990s, which never held a 64-bit processor but are what emulators imitate.
#define HOST_BRIDGE_430FX 0x01228086
#define HOST_BRIDGE_440FX 0x12378086
#define HOST_BRIDGE_440BX 0x71908086
#define HOST_BRIDGE_440BX_NO_AGP 0x71928086

static bool names_a_hypervisor(const char *text)
{
    static const char *const names[] = {
        "KVM",   "VMware",  "VMWARE", "VirtualBox",      "VBox",
        "VBOX",  "innotek", "XenVMM", "HVM domU",        "Parallels",
        "bhyve", "BHYVE",   "VRTUAL", "Virtual Machine", "Microsoft Hv",
    };
    for (size_t index = 0; index < ARRAY_SIZE(names); index++)
        if (strstr(text, names[index]))
            return true;
    return false;
}

const char *identify_platform(const struct clues *clues)
{
    const struct smbios *smbios = clues->smbios;
    if (!strcmp(clues->hypervisor, "TCGTCGTCGTCG"))
        return "qemu";
    if (names_a_hypervisor(clues->hypervisor))
        return "vm";
    if (clues->host_bridge_subsystem_vendor == PCI_SUBSYSTEM_QEMU ||
        strstr(smbios->system_vendor, "QEMU") || strstr(clues->brand, "QEMU"))
        return "qemu";
    // QEMU's tables say BOCHS too, so this comes second.
    if (!clues->hypervisor_bit &&
        (strstr(smbios->bios_vendor, "Bochs") || strstr(clues->acpi_oem_id, "BOCHS")))
        return "bochs";

    uint32_t bridge = clues->host_bridge;
    bool antique = bridge == HOST_BRIDGE_430FX || bridge == HOST_BRIDGE_440FX ||
                   bridge == HOST_BRIDGE_440BX || bridge == HOST_BRIDGE_440BX_NO_AGP;
    if (clues->hypervisor_bit || antique || names_a_hypervisor(smbios->system_vendor) ||
        names_a_hypervisor(smbios->system_product) || names_a_hypervisor(clues->acpi_oem_id))
        return "vm";
    return "metal";
}
