#include "drivers/board/pci.h"

#include "drivers/acpi/acpi.h"
#include "drivers/board/x86.h"
#include "platform/machine.h"
#include "platform/memory.h"
#include "platform/ops.h"
#include "platform/physical.h"

enum { CONFIG_ADDRESS = 0xCF8, CONFIG_DATA = 0xCFC };
enum { PCI_STATUS = 0x06, PCI_HEADER_TYPE = 0x0E, PCI_CAPABILITIES = 0x34 };
enum { STATUS_CAPABILITIES = 0x10, HEADER_MULTIFUNCTION = 0x80, CAPABILITIES_MAX = 48 };

#define BUS_BYTES BIT(20)
#define PORTS_WAIT_US 1000000

static volatile char **windows; // beside acpi_tables.pci_windows: each one's first bus
static word_t ports_taken;

void pci_start(void)
{
    if (machine.safe_mode)
        return;
    windows = mem_require(acpi_tables.pci_window_count * sizeof *windows);
    for (unsigned index = 0; index < acpi_tables.pci_window_count; index++) {
        const struct acpi_pci_window *window = &acpi_tables.pci_windows[index];
        uint64_t start = window->address + window->first_bus * BUS_BYTES;
        uint64_t bytes = (window->last_bus + 1 - window->first_bus) * BUS_BYTES;
        if (window->first_bus <= window->last_bus && !physical_is_ours(start, bytes))
            windows[index] = physical_map(start, bytes);
    }
}

static volatile void *in_window(struct pci_address at, unsigned offset)
{
    for (unsigned index = 0; windows && index < acpi_tables.pci_window_count; index++) {
        const struct acpi_pci_window *window = &acpi_tables.pci_windows[index];
        if (windows[index] && window->segment == at.segment && window->first_bus <= at.bus &&
            at.bus <= window->last_bus)
            return windows[index] + (at.bus - window->first_bus) * BUS_BYTES +
                   (at.device << 15 | at.function << 12 | offset);
    }
    return NULL;
}

// AMD's processors need the data of a memory-mapped configuration access to be in EAX.
static uint32_t access_memory(volatile void *at, unsigned bytes, const uint32_t *written)
{
    uint32_t value = written ? *written : 0;
#define MOVE(eax) \
    if (written) \
        __asm__ volatile("mov %%" eax ", (%1)" ::"a"(value), "r"(at) : "memory"); \
    else \
        __asm__ volatile("mov (%1), %%" eax : "+a"(value) : "r"(at) : "memory")
    if (bytes == 1) {
        MOVE("al");
    } else if (bytes == 2) {
        MOVE("ax");
    } else {
        MOVE("eax");
    }
    return value;
}

static uint32_t access_ports(struct pci_address at, unsigned offset, unsigned bytes,
                             const uint32_t *written)
{
    // The wait is bounded, since the backstop may have abandoned the holder.
    bool enabled = interrupts_disable();
    uint64_t start = cpu_tsc();
    while (word_swap(&ports_taken, true, ACQUIRE) &&
           cpu_tsc() - start < ticks_from_us(PORTS_WAIT_US))
        cpu_relax(RELAX_PAUSE);

    port_write(CONFIG_ADDRESS, 4,
               BIT(31) | at.bus << 16 | at.device << 11 | at.function << 8 | (offset & 0xFC));
    uint32_t value = 0;
    if (written)
        port_write(CONFIG_DATA + offset % 4, bytes, *written);
    else
        value = port_read(CONFIG_DATA + offset % 4, bytes);
    word_store(&ports_taken, false, RELEASE);
    interrupts_restore(enabled);
    return value;
}

// The ports serve where they can: they need nothing from the firmware's tables.
static uint32_t access_register(struct pci_address at, unsigned offset, unsigned bytes,
                                const uint32_t *written)
{
    uint32_t nothing = UINT32_MAX >> (32 - 8 * bytes);
    if (at.device > 31 || at.function > 7 || offset >= PAGE_BYTES || offset % 4 + bytes > 4)
        return nothing;
    if (!at.segment && offset < 256)
        return access_ports(at, offset, bytes, written);
    volatile void *memory = in_window(at, offset);
    return memory ? access_memory(memory, bytes, written) : nothing;
}

uint32_t pci_read(struct pci_address address, unsigned offset, unsigned bytes)
{
    return access_register(address, offset, bytes, NULL);
}

void pci_write(struct pci_address address, unsigned offset, unsigned bytes, uint32_t value)
{
    access_register(address, offset, bytes, &value);
}

static void visit_bus(uint16_t segment, unsigned bus, void (*visit)(struct pci_address, void *),
                      void *context)
{
    for (unsigned device = 0; device < 32; device++) {
        for (unsigned function = 0; function < 8; function++) {
            struct pci_address at = {segment, bus, device, function};
            uint32_t vendor = pci_read(at, PCI_VENDOR_ID, 2);
            bool present = vendor && vendor != 0xFFFF;
            if (present)
                visit(at, context);
            if (!function && !(present && pci_read(at, PCI_HEADER_TYPE, 1) & HEADER_MULTIFUNCTION))
                break;
        }
    }
}

// Every bus is tried, since a server has root buses that no bridge leads to.
void pci_each(void (*visit)(struct pci_address function, void *context), void *context)
{
    for (unsigned bus = 0; bus < 256; bus++)
        visit_bus(0, bus, visit, context);
    for (unsigned index = 0; index < acpi_tables.pci_window_count; index++) {
        const struct acpi_pci_window *window = &acpi_tables.pci_windows[index];
        for (unsigned bus = window->first_bus; window->segment && bus <= window->last_bus; bus++)
            visit_bus(window->segment, bus, visit, context);
    }
}

uint64_t pci_bar(struct pci_address function, unsigned index, bool *in_memory)
{
    uint64_t bar = pci_read(function, PCI_BAR0 + 4 * index, 4);
    *in_memory = !(bar & 1);
    if (bar == UINT32_MAX)
        return 0;
    if (!*in_memory)
        return bar & 0xFFFC;
    if (bits(bar, 2, 1) == 2)
        bar |= (uint64_t)pci_read(function, PCI_BAR0 + 4 * (index + 1), 4) << 32;
    return align_down(bar, 16);
}

unsigned pci_capability(struct pci_address function, unsigned id)
{
    if (!(pci_read(function, PCI_STATUS, 2) & STATUS_CAPABILITIES))
        return 0;
    unsigned offset = pci_read(function, PCI_CAPABILITIES, 1) & 0xFC;
    for (int step = 0; offset >= 0x40 && step < CAPABILITIES_MAX; step++) {
        if (pci_read(function, offset, 1) == id)
            return offset;
        offset = pci_read(function, offset + 1, 1) & 0xFC;
    }
    return 0;
}
