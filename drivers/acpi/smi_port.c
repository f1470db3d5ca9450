#include "drivers/acpi/acpi.h"
#include "drivers/acpi/acpica.h"
#include "platform/smi_source.h"

bool firmware_smi_port(struct smi_port *found)
{
    const struct acpi_table_fadt *fadt = &acpi_gbl_FADT;
    if (!acpi_tables.present || !fadt->smi_command || fadt->smi_command > UINT16_MAX)
        return false;
    *found = (struct smi_port){
        .port = fadt->smi_command,
        .acpi_enable = fadt->acpi_enable,
        .acpi_disable = fadt->acpi_disable,
        .s4bios_req = fadt->s4_bios_request,
        .pstate_cnt = fadt->pstate_control,
        .cst_cnt = fadt->cst_control,
    };
    return true;
}
