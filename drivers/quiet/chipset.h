// The SMI switches of Intel's and AMD's chipsets.
#pragma once

#include "platform/registers.h"

struct smi_source {
    const char *name;
    uint32_t bit;
};

// One register, seen as a set of enables whatever its own polarity.
struct smi_switches {
    const struct smi_source *sources; // ends with an entry that has no name
    uint32_t (*read)(void);
    void (*write)(uint32_t enabled);
    uint32_t needed; // enables that must stay on
};

// False if the chipset is not theirs, or its switches are out of reach.
bool intel_smi_switches(struct smi_switches *switches);
bool amd_smi_switches(struct smi_switches *switches);

enum { PCI_VENDOR = 0x00, PCI_DEVICE = 0x02, PCI_REVISION = 0x08, PCI_CLASS_AND_SUBCLASS = 0x0A };
