// The tables that are lists of entries. Both fill in acpi_tables.
#pragma once

void acpi_read_madt(void);

// After the MADT, whose processors it gives their nodes.
void acpi_read_srat(void);
