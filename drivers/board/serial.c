#include "drivers/board/serial.h"

#include <stdio.h>

#include "drivers/acpi/acpi.h"
#include "drivers/board/pci.h"
#include "platform/machine.h"
#include "platform/ops.h"
#include "platform/physical.h"
#include "platform/record.h"

enum { SPCR_16550 = 0, SPCR_16450 = 1, SPCR_16550_BY_GAS = 0x12 };
enum { CLASS_SERIAL = 0x0700, CLASS_MULTIPORT = 0x0702, INTERFACE_16950 = 6 };
enum { VENDOR_OXFORD = 0x1415, OXFORD_PCIE_UART_AT = 0x1000, OXFORD_PCIE_CLOCK_HZ = 62500000 };
enum {
    VENDOR_INTEL = 0x8086,
    CLASS_OTHER_COMMUNICATION = 0x0780,
    CLASS_OTHER_SIGNAL_PROCESSING = 0x1180
};
enum { LPSS_CLOCKS = 0x200 / 4, LPSS_RESETS = 0x204 / 4, LPSS_BYTES = 0x208, RESETS_RELEASE = 3 };
enum { PMCSR = 4, PMCSR_POWER_STATE = 3, D3_TO_D0_US = 10000 };

#define CLOCKS_ENABLE BIT(0)
#define CLOCKS_UNDIVIDED (BIT(16) | BIT(1)) // N and M are both 1
#define CLOCKS_UPDATE BIT(31)

static const uint16_t com_ports[] = {0x3F8, 0x2F8, 0x3E8, 0x2E8};

struct search {
    const struct serial_choice *choice;
    struct serial *serial;
    bool found;
};

static bool try_place(struct serial *serial, bool in_memory, uint64_t address, unsigned stride)
{
    struct uart *uart = &serial->uart;
    *uart = (struct uart){.stride = stride, .access_bytes = stride};
    if (in_memory) {
        size_t bytes = (size_t)8 * stride;
        uart->memory = physical_is_ours(address, bytes) ? NULL : physical_map(address, bytes);
        snprintf(serial->name, sizeof serial->name, "mmio:%#lx", address);
        return address && uart->memory && uart_probe(uart);
    }
    uart->port = address;
    uart->clock_hz = UART_PC_CLOCK_HZ;
    snprintf(serial->name, sizeof serial->name, "%#lx", address);
    for (size_t index = 0; index < ARRAY_SIZE(com_ports); index++)
        if (address == com_ports[index])
            snprintf(serial->name, sizeof serial->name, "com%zu", index + 1);
    return address >= 0x100 && address <= 0xFFF8 && uart_probe(uart);
}

// Registers in memory lie one or four bytes apart, and nothing but a try tells which. One comes
// first: tried with four, a UART of the first kind would pass with its MCR in IER's place.
static bool try_strides(struct serial *serial, bool in_memory, uint64_t address, unsigned stride)
{
    if (stride)
        return try_place(serial, in_memory, address, stride);
    return try_place(serial, in_memory, address, 1) ||
           (in_memory && address % 4 == 0 && try_place(serial, true, address, 4));
}

static bool try_spcr(struct serial *serial)
{
    unsigned type = acpi_tables.spcr.interface_type;
    const struct acpi_register *base = &acpi_tables.spcr.base;
    if (!acpi_tables.spcr.present || !base->address ||
        (type != SPCR_16550 && type != SPCR_16450 && type != SPCR_16550_BY_GAS))
        return false;
    unsigned stride = base->in_memory && base->access_bytes <= 4 ? base->access_bytes : 0;
    if (!try_strides(serial, base->in_memory, base->address, stride) &&
        !(stride && try_strides(serial, true, base->address, 0)))
        return false;
    if (acpi_tables.spcr.clock_hz)
        serial->uart.clock_hz = acpi_tables.spcr.clock_hz;
    return true;
}

static void power_up(struct pci_address function)
{
    unsigned power = pci_capability(function, PCI_CAPABILITY_POWER);
    uint32_t control = power ? pci_read(function, power + PMCSR, 2) : 0;
    if (!(control & PMCSR_POWER_STATE))
        return;
    // Leaving D3 may reset the function, base addresses and all.
    uint32_t bars[6];
    for (unsigned index = 0; index < ARRAY_SIZE(bars); index++)
        bars[index] = pci_read(function, PCI_BAR0 + 4 * index, 4);
    pci_write(function, power + PMCSR, 2, control & ~PMCSR_POWER_STATE);
    cpu_delay(ticks_from_us(D3_TO_D0_US), RELAX_PAUSE);
    for (unsigned index = 0; index < ARRAY_SIZE(bars); index++)
        pci_write(function, PCI_BAR0 + 4 * index, 4, bars[index]);
}

// Firmware that does not use an LPSS UART leaves it in reset, with no clock.
static bool wake_lpss(uint64_t address)
{
    volatile uint32_t *registers = physical_map(address, LPSS_BYTES);
    if (!registers)
        return false;
    registers[LPSS_RESETS] |= RESETS_RELEASE;
    if (!(registers[LPSS_CLOCKS] & CLOCKS_ENABLE))
        registers[LPSS_CLOCKS] = CLOCKS_UPDATE | CLOCKS_UNDIVIDED | CLOCKS_ENABLE;
    return true;
}

static bool try_function(struct serial *serial, struct pci_address function, unsigned stride)
{
    bool in_memory;
    uint64_t address = pci_bar(function, 0, &in_memory);
    if (!address)
        return false;
    uint32_t vendor = pci_read(function, PCI_VENDOR_ID, 2);
    uint32_t class = pci_read(function, PCI_CLASS_REVISION, 4) >> 16;
    // Other devices share these classes, so only a function that the user names gets here.
    bool lpss = vendor == VENDOR_INTEL && in_memory &&
                (class == CLASS_OTHER_COMMUNICATION || class == CLASS_OTHER_SIGNAL_PROCESSING);
    bool oxford_pcie =
        vendor == VENDOR_OXFORD && in_memory && pci_read(function, PCI_DEVICE_ID, 2) >> 12 == 0xC;
    if (oxford_pcie) {
        address += OXFORD_PCIE_UART_AT;
        stride = 1;
    }
    power_up(function);
    uint32_t command = pci_read(function, PCI_COMMAND, 2);
    pci_write(function, PCI_COMMAND, 2,
              command | (in_memory ? PCI_COMMAND_MEMORY : PCI_COMMAND_IO));
    if (lpss && wake_lpss(address))
        stride = 4;
    if (!try_strides(serial, in_memory, address, stride)) {
        pci_write(function, PCI_COMMAND, 2, command);
        return false;
    }
    if (oxford_pcie)
        serial->uart.clock_hz = OXFORD_PCIE_CLOCK_HZ;
    snprintf(serial->name, sizeof serial->name, "pci:%02x:%02x.%x", function.bus, function.device,
             function.function);
    return true;
}

static void try_if_uart(struct pci_address function, void *context)
{
    struct search *search = context;
    uint32_t code = pci_read(function, PCI_CLASS_REVISION, 4);
    bool is_uart = (code >> 16 == CLASS_SERIAL || code >> 16 == CLASS_MULTIPORT) &&
                   bits(code, 15, 8) <= INTERFACE_16950;
    if (is_uart && !search->found)
        search->found = try_function(search->serial, function, search->choice->stride);
}

static bool try_pci(const struct serial_choice *choice, struct serial *serial)
{
    struct search search = {choice, serial, false};
    pci_each(try_if_uart, &search);
    return search.found;
}

static bool try_named(const struct serial_choice *choice, struct serial *serial)
{
    if (choice->kind == SERIAL_PCI)
        return try_pci(choice, serial);
    if (choice->kind == SERIAL_PCI_AT)
        return try_function(serial, choice->pci, choice->stride);
    return try_strides(serial, choice->kind == SERIAL_MMIO, choice->address, choice->stride);
}

static bool is_com_port(const struct serial *serial)
{
    return serial->name[0] == 'c';
}

static void start(struct serial *serial, const char *found_by, uint32_t baud, uint32_t clock_hz)
{
    struct uart *uart = &serial->uart;
    // Cards often run at a multiple of the PC's clock, and say so nowhere.
    bool doubtful = !is_com_port(serial) && uart->clock_hz <= UART_PC_CLOCK_HZ;
    if (!clock_hz && doubtful && baud && !machine.safe_mode && !machine.emulated)
        clock_hz = uart_measure_clock(uart);
    if (clock_hz)
        uart->clock_hz = clock_hz;
    uart->baud = baud;
    uart_start(uart);
    serial->found_by = found_by;
}

bool serial_open(const struct serial_choice *choice, struct serial *serial)
{
    if (choice->kind == SERIAL_NONE)
        return false;
    uint32_t baud = choice->baud ? choice->baud : UART_DEFAULT_BAUD;
    if (choice->kind != SERIAL_AUTO) {
        if (try_named(choice, serial)) {
            start(serial, "option", baud, choice->clock_hz);
            return true;
        }
        record_warning("no UART answers where the serial option says, so another is looked for");
    }
    if (try_spcr(serial)) {
        start(serial, "spcr", choice->baud ? choice->baud : acpi_tables.spcr.baud, 0);
        return true;
    }
    for (size_t index = 0; index < ARRAY_SIZE(com_ports); index++) {
        if (try_place(serial, false, com_ports[index], 1)) {
            start(serial, "probe", baud, 0);
            return true;
        }
    }
    if (machine.safe_mode || !try_pci(choice, serial))
        return false;
    start(serial, "pci", baud, 0);
    return true;
}
