// The steps that bring the firmware's AML to life, in their order.
#pragma once

#include "drivers/acpi/acpica.h"

// Leaves legacy mode, and disables every fixed event and GPE. It may be repeated.
enum acpi_mode { MODE_ACPI, MODE_LEGACY, MODE_NO_ACPI };
enum acpi_mode aml_enter_acpi_mode(void);

// Loads the DSDT and the SSDTs, once. False if there is no namespace to use.
bool aml_load(void);

// The two parts of aml_load: what comes first, then one table by ACPICA's index.
bool aml_load_dsdt(void);
bool aml_load_table(unsigned index);

// Runs the devices' _INI, and tells the firmware by \_SB._OSC that CPPC is welcome.
void aml_initialize_devices(void);

// The values that power the machine off, kept from when the DSDT was loaded so
// that later AML cannot lose them. False if there is no \_S5.
bool aml_s5_sleep_types(u8 *type_a, u8 *type_b);

// Calls _OSC, revision 1, with one word of capabilities, if `device` has it.
void aml_declare_capabilities(acpi_handle device, const char *uuid, uint32_t capabilities);
