// ACPICA's output, and the hooks by which a host could change what it does.
#include <stdio.h>

#include "drivers/acpi/acpica.h"
#include "drivers/acpi/guard.h"

// Messages arrive in pieces.
void acpi_os_vprintf(const char *format, va_list args)
{
    static char line[256];
    static size_t used;
    char piece[256];
    vsnprintf(piece, sizeof piece, format, args);
    for (const char *at = piece; *at; at++) {
        if (*at == '\n') {
            line[used] = '\0';
            used = 0;
            aml_message(line);
        } else if (used < sizeof line - 1) {
            line[used++] = *at;
        }
    }
}

void acpi_os_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    acpi_os_vprintf(format, args);
    va_end(args);
}

acpi_status acpi_os_signal(u32 function, void *info)
{
    (void)info;
    if (function == ACPI_SIGNAL_FATAL)
        aml_message("Error: the firmware executed Fatal");
    return AE_OK;
}

acpi_status acpi_os_initialize(void)
{
    return AE_OK;
}

acpi_status acpi_os_terminate(void)
{
    return AE_OK;
}

acpi_status acpi_os_enter_sleep(u8 sleep_state, u32 rega_value, u32 regb_value)
{
    (void)sleep_state, (void)rega_value, (void)regb_value;
    return AE_OK;
}

acpi_status acpi_os_predefined_override(const struct acpi_predefined_names *init_val,
                                        acpi_string *new_val)
{
    (void)init_val;
    *new_val = NULL;
    return AE_OK;
}

acpi_status acpi_os_table_override(struct acpi_table_header *existing_table,
                                   struct acpi_table_header **new_table)
{
    (void)existing_table;
    *new_table = NULL;
    return AE_OK;
}

acpi_status acpi_os_physical_table_override(struct acpi_table_header *existing_table,
                                            acpi_physical_address *new_address,
                                            u32 *new_table_length)
{
    (void)existing_table, (void)new_table_length;
    *new_address = 0;
    return AE_OK;
}
