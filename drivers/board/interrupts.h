// The board's sources of interrupts. barebench polls, so all of them are masked.
#pragma once

// The 8259s, the I/O APICs of acpi_tables, and MSI and MSI-X of the functions that pci_each finds.
void interrupts_mask_all(void);
