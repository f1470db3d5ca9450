#include "drivers/board/interrupts.h"

#include "drivers/acpi/acpi.h"
#include "drivers/board/apic.h"
#include "drivers/board/pci.h"
#include "drivers/board/timers.h"
#include "platform/machine.h"
#include "platform/physical.h"

enum { PIC_FIRST_DATA = 0x21, PIC_SECOND_DATA = 0xA1 };
enum { IOREGSEL = 0, IOWIN = 4, IOAPICVER = 1, IOREDTBL = 0x10 };
enum { REDIRECTION_MASKED = 0x10000, REDIRECTION_ENTRIES_MAX = 120 };
enum { MSI_ENABLE = 0x0001, MSIX_ENABLE = 0x8000 };

static void mask_io_apic(uint64_t address)
{
    volatile uint32_t *registers = physical_map(address, 32);
    if (!registers)
        return;
    registers[IOREGSEL] = IOAPICVER;
    uint32_t version = registers[IOWIN];
    if (version == UINT32_MAX)
        return; // listed, but not there
    unsigned entries = MIN(bits(version, 23, 16) + 1, REDIRECTION_ENTRIES_MAX);
    for (unsigned entry = 0; entry < entries; entry++) {
        registers[IOREGSEL] = IOREDTBL + 2 * entry;
        uint32_t low = registers[IOWIN];
        // An SMI is the firmware's business, which only `smm = "mask"` interferes with.
        if (bits(low, 10, 8) != APIC_DELIVERY_SMI)
            registers[IOWIN] = low | REDIRECTION_MASKED;
    }
}

static void clear_enable(struct pci_address function, unsigned capability_id, uint32_t enable)
{
    unsigned capability = pci_capability(function, capability_id);
    uint32_t control = capability ? pci_read(function, capability + 2, 2) : 0;
    if (control & enable)
        pci_write(function, capability + 2, 2, control & ~enable);
}

static void mask_messages(struct pci_address function, void *context)
{
    (void)context;
    clear_enable(function, PCI_CAPABILITY_MSI, MSI_ENABLE);
    clear_enable(function, PCI_CAPABILITY_MSIX, MSIX_ENABLE);
}

void interrupts_mask_all(void)
{
    // With LINT0 masked too not even a spurious one gets through, so their vectors do not matter.
    port_write(PIC_FIRST_DATA, 1, 0xFF);
    port_write(PIC_SECOND_DATA, 1, 0xFF);
    for (unsigned index = 0; index < acpi_tables.io_apic_count; index++)
        mask_io_apic(acpi_tables.io_apics[index]);
    if (machine.safe_mode)
        return;
    pci_each(mask_messages, NULL);
    pit_stop_tick();
}
