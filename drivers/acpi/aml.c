#include "drivers/acpi/aml.h"

#include <stdio.h>

#include "drivers/acpi/acpi.h"
#include "drivers/acpi/guard.h"
#include "drivers/acpi/os_access.h"
#include "drivers/acpi/processors.h"
#include "platform/machine.h"
#include "platform/record.h"

#define PLATFORM_OSC_UUID "0811B06E-4A27-44F9-8D60-3CBBC22E7B48"
#define OSC_CPC_SUPPORT BIT(5)
#define OSC_CPC2_SUPPORT BIT(6)

static struct {
    bool known;
    u8 a, b;
} s5;

static bool has_fadt(void)
{
    return acpi_tables.present && acpi_gbl_FADT.header.length;
}

enum acpi_mode aml_enter_acpi_mode(void)
{
    static bool tried, events_known;
    if (!has_fadt())
        return MODE_NO_ACPI;
    if (acpi_gbl_reduced_hardware)
        return MODE_ACPI; // such a machine has no other mode, and no fixed events
    if (!tried) {
        tried = true;
        acpi_enable();
        events_known = ACPI_SUCCESS(acpi_ev_initialize_events());
    }
    if (acpi_hw_get_mode() != ACPI_SYS_MODE_ACPI || !events_known)
        return MODE_LEGACY;
    acpi_hw_register_write(ACPI_REGISTER_PM1_ENABLE, 0);
    acpi_hw_disable_all_gpes();
    return MODE_ACPI;
}

static void load_table(void *index)
{
    acpi_status status = acpi_ns_load_table(*(unsigned *)index, acpi_gbl_root_node);
    if (ACPI_FAILURE(status))
        acpi_os_printf("Error: %s\n", acpi_format_exception(status));
    if (!s5.known)
        s5.known = ACPI_SUCCESS(acpi_get_sleep_type_data(ACPI_STATE_S5, &s5.a, &s5.b));
}

bool aml_load_table(unsigned index)
{
    struct acpi_table_header *table;
    if (aml_abandoned() || ACPI_FAILURE(acpi_get_table_by_index(index, &table)))
        return false;
    char what[32];
    snprintf(what, sizeof what, "loading %.4s %.8s", table->signature, table->oem_table_id);
    for (size_t end = strlen(what); what[end - 1] == ' '; end--)
        what[end - 1] = '\0';
    return aml_guard(what, load_table, &index, AML_STEP_LIMIT_US);
}

bool aml_load_dsdt(void)
{
    struct acpi_table_header *dsdt;
    if (!has_fadt() || ACPI_FAILURE(acpi_get_table_by_index(acpi_gbl_dsdt_index, &dsdt)) ||
        !ACPI_COMPARE_NAMESEG(dsdt->signature, ACPI_SIG_DSDT))
        return false;
    // ACPICA compares these two before each method, to notice firmware that rewrites its DSDT.
    acpi_gbl_DSDT = dsdt;
    acpi_gbl_original_dsdt_header = *dsdt;

    acpi_gbl_max_loop_iterations = AML_LOOP_LIMIT_S;
    acpi_gbl_enable_interpreter_slack = TRUE; // firmware is written for a forgiving interpreter
    acpi_gbl_early_initialization = FALSE;
    acpi_tb_initialize_facs();
    acpi_gbl_global_lock_present = acpi_gbl_FACS != NULL;
    acpi_install_address_space_handler(ACPI_ROOT_OBJECT, ACPI_ADR_SPACE_SYSTEM_MEMORY,
                                       aml_memory_handler, NULL, NULL);
    acpi_ev_install_region_handlers();
    return aml_load_table(acpi_gbl_dsdt_index);
}

static void initialize_objects(void *unused)
{
    (void)unused;
    acpi_gbl_namespace_initialized = ACPI_SUCCESS(acpi_ns_initialize_objects());
}

// This is acpi_load_tables taken apart, so that each table is a step of its own.
bool aml_load(void)
{
    static bool tried, loaded;
    if (!tried) {
        tried = true;
        loaded = aml_load_dsdt();
        for (unsigned i = 0; loaded && i < acpi_gbl_root_table_list.current_table_count; i++) {
            const char *signature = acpi_gbl_root_table_list.tables[i].signature.ascii;
            if (ACPI_COMPARE_NAMESEG(signature, ACPI_SIG_SSDT) ||
                ACPI_COMPARE_NAMESEG(signature, ACPI_SIG_PSDT))
                aml_load_table(i);
        }
        if (loaded && !aml_abandoned())
            aml_guard("setting up the namespace", initialize_objects, NULL, AML_STEP_LIMIT_US);
    }
    return loaded && !aml_abandoned();
}

bool aml_s5_sleep_types(u8 *type_a, u8 *type_b)
{
    *type_a = s5.a;
    *type_b = s5.b;
    return s5.known;
}

void aml_declare_capabilities(acpi_handle device, const char *uuid, uint32_t capabilities)
{
    // The first three groups of a UUID are stored with their bytes reversed.
    static const uint8_t text_at[] = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};
    uint8_t id[sizeof text_at];
    for (size_t i = 0; i < sizeof id; i++)
        acpi_ut_ascii_to_hex_byte((char *)uuid + text_at[i], &id[i]);
    uint32_t words[] = {0, capabilities};
    union acpi_object arguments[] = {
        {.buffer = {ACPI_TYPE_BUFFER, sizeof id, id}},
        {.integer = {ACPI_TYPE_INTEGER, 1}},
        {.integer = {ACPI_TYPE_INTEGER, ARRAY_SIZE(words)}},
        {.buffer = {ACPI_TYPE_BUFFER, sizeof words, (u8 *)words}},
    };
    struct acpi_object_list list = {ARRAY_SIZE(arguments), arguments};
    acpi_evaluate_object(device, "_OSC", &list, NULL);
}

static void initialize_devices(void *unused)
{
    (void)unused;
    acpi_initialize_objects(ACPI_FULL_INITIALIZATION);
    acpi_handle bus;
    if (ACPI_SUCCESS(acpi_get_handle(NULL, "\\_SB", &bus)))
        aml_declare_capabilities(bus, PLATFORM_OSC_UUID, OSC_CPC_SUPPORT | OSC_CPC2_SUPPORT);
}

void aml_initialize_devices(void)
{
    aml_guard("starting the devices", initialize_devices, NULL, AML_STEP_LIMIT_US);
}

void acpi_start(const uint32_t *apic_ids, unsigned cpu_count)
{
    if (machine.safe_mode || !has_fadt())
        return;
    if (aml_enter_acpi_mode() != MODE_ACPI)
        record_warning("ACPI: the firmware stays in legacy mode, where its events raise SMIs");
    if (!aml_load())
        return;
    aml_initialize_devices();
    acpi_read_processors(apic_ids, cpu_count);
    acpi_take_processor_control();
}
