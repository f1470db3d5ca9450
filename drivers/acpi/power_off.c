// Ending a run.
#include "drivers/acpi/acpi.h"
#include "drivers/acpi/aml.h"
#include "drivers/acpi/guard.h"
#include "platform/record.h"

#define POWER_OFF_LIMIT_US UINT64_C(5000000)
#define RESET_WAIT_MS 500

static void prepare_to_sleep(void *unused)
{
    (void)unused;
    acpi_enter_sleep_state_prep(ACPI_STATE_S5);
}

// This runs no AML. ACPICA waits for ever if the power stays on.
static void enter_s5(void *unused)
{
    (void)unused;
    acpi_enter_sleep_state(ACPI_STATE_S5);
}

void acpi_power_off(void)
{
    // In safe mode none of this has been done yet.
    if (aml_enter_acpi_mode() == MODE_NO_ACPI)
        return;
    if (aml_load())
        aml_guard("preparing to power off", prepare_to_sleep, NULL, AML_STEP_LIMIT_US);
    if (aml_s5_sleep_types(&acpi_gbl_sleep_type_a, &acpi_gbl_sleep_type_b))
        aml_guard("powering off", enter_s5, NULL, POWER_OFF_LIMIT_US);
    record_warning("ACPI: the firmware has no way to power off that works");
}

void acpi_reboot(void)
{
    if (acpi_tables.present && ACPI_SUCCESS(acpi_reset()))
        acpi_os_sleep(RESET_WAIT_MS);
}
