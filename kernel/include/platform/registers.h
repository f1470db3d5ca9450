// CPUID, MSRs, ports and PCI configuration space, on the calling processor.
#pragma once

#include "platform/base.h"

struct cpuid {
    uint32_t eax, ebx, ecx, edx;
};

// The bare instruction. Past the highest leaf it answers with other data.
struct cpuid cpu_cpuid(uint32_t leaf, uint32_t subleaf);

// False when the access faults or the platform allows none; a failed read
// leaves *value 0. True proves little: QEMU accepts every MSR.
bool msr_read(uint32_t index, uint64_t *value);
bool msr_write(uint32_t index, uint64_t value);

// `bytes` is 1, 2 or 4. Without machine.privileged, and where nothing answers,
// reads give all ones and writes are dropped.
uint32_t port_read(uint16_t port, unsigned bytes);
void port_write(uint16_t port, unsigned bytes, uint32_t value);

struct pci_address {
    uint16_t segment;
    uint8_t bus, device, function;
};

uint32_t pci_read(struct pci_address address, unsigned offset, unsigned bytes);
void pci_write(struct pci_address address, unsigned offset, unsigned bytes, uint32_t value);
