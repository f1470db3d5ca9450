// Finds the serial console: the port that the user names, else the one that ACPI's SPCR names,
// else COM1 to COM4, else the first UART on PCI.
#pragma once

#include "drivers/board/uart.h"
#include "platform/registers.h"

// Zero leaves each choice to the driver.
struct serial_choice {
    enum { SERIAL_AUTO, SERIAL_NONE, SERIAL_PORT, SERIAL_MMIO, SERIAL_PCI, SERIAL_PCI_AT } kind;
    uint64_t address;
    struct pci_address pci;
    uint32_t baud, stride, clock_hz;
};

struct serial {
    struct uart uart;
    char name[32];        // as --serial takes it
    const char *found_by; // option, spcr, probe or pci
};

// Starts the port. If the one named is absent that costs a warning, and the search goes on.
bool serial_open(const struct serial_choice *choice, struct serial *serial);
