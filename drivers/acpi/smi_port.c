#include "drivers/acpi/acpi.h"
#include "drivers/acpi/acpica.h"
#include "platform/smi_source.h"

bool firmware_smi_port(struct smi_port *found)
{
    const struct acpi_table_fadt *fadt = &acpi_gbl_FADT;
    if (!acpi_tables.present || !fadt->smi_command || fadt->smi_command > UINT16_MAX)
        return false;
    *found = (struct smi_port){fadt->smi_command,
                               {{"ACPI_ENABLE", fadt->acpi_enable},
                                {"ACPI_DISABLE", fadt->acpi_disable},
                                {"S4BIOS_REQ", fadt->s4_bios_request},
                                {"PSTATE_CNT", fadt->pstate_control},
                                {"CST_CNT", fadt->cst_control}}};
    return true;
}
