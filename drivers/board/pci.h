// PCI functions. pci_read and pci_write are declared in platform/registers.h.
#pragma once

#include "platform/registers.h"

enum {
    PCI_VENDOR_ID = 0x00,
    PCI_DEVICE_ID = 0x02,
    PCI_COMMAND = 0x04,
    PCI_CLASS_REVISION = 0x08,
    PCI_BAR0 = 0x10,
    PCI_SUBSYSTEM_VENDOR_ID = 0x2C,
};
enum { PCI_COMMAND_IO = 1, PCI_COMMAND_MEMORY = 2 };
enum { PCI_CAPABILITY_POWER = 0x01, PCI_CAPABILITY_MSI = 0x05, PCI_CAPABILITY_MSIX = 0x11 };

// Maps the configuration windows of acpi_tables. Before that, only the first 256 bytes of the
// functions in segment 0 can be reached.
void pci_start(void);

// Visits every function, in the order of their addresses.
void pci_each(void (*visit)(struct pci_address function, void *context), void *context);

// The address in a base address register, both halves of a 64-bit one; 0 if it has none.
uint64_t pci_bar(struct pci_address function, unsigned index, bool *in_memory);

// The offset of a capability; 0 if the function lacks it.
unsigned pci_capability(struct pci_address function, unsigned id);
