#include "drivers/acpi/processors.h"

#include "drivers/acpi/acpi.h"
#include "drivers/acpi/aml.h"
#include "drivers/acpi/guard.h"
#include "drivers/cpu/processor.h"
#include "platform/memory.h"

#define PROCESSOR_OSC_UUID "4077A616-290C-47BE-9EBD-D87058713953"
// P-, T- and C-states through MSRs and MWAIT, on each processor by itself, with
// coordination by software or by hardware.
#define CAPABILITIES 0xBFF
// Without this one, firmware on a processor with HWP handles its interrupts in SMM.
#define CAPABILITY_NATIVE_HWP_INTERRUPT BIT(12)
#define CPUID_6_EAX_HWP BIT(7)

#define LIMIT_PER_CPU_US 100000

static struct acpi_processor *cpus;
static unsigned count;
static const struct acpi_processor *first;

const struct firmware_cpu *firmware_cpu(unsigned cpu)
{
    static const struct firmware_cpu nothing;
    return cpu < count ? &cpus[cpu].usable : &nothing;
}

const struct acpi_processor *acpi_first_processor(void)
{
    return count ? first : NULL;
}

static bool is_processor_device(acpi_handle handle)
{
    struct acpi_pnp_device_id *id;
    if (ACPI_FAILURE(acpi_ut_execute_HID(handle, &id)))
        return false;
    bool is = strcmp(id->string, "ACPI0007") == 0;
    acpi_os_free(id);
    return is;
}

// False for anything that is not a processor with a numeric UID.
static bool read_uid(acpi_handle handle, u64 *uid)
{
    acpi_object_type type;
    acpi_get_type(handle, &type);
    if (type == ACPI_TYPE_PROCESSOR) {
        *uid = acpi_ns_get_attached_object(handle)->processor.proc_id;
        return true;
    }
    return type == ACPI_TYPE_DEVICE && is_processor_device(handle) &&
           ACPI_SUCCESS(acpi_ut_evaluate_numeric_object("_UID", handle, uid));
}

// Only the UID ties an object to a processor: neither order nor APIC id does.
static acpi_status match_object(acpi_handle handle, u32 depth, void *apic_ids, void **result)
{
    (void)depth, (void)result;
    u64 uid;
    if (!read_uid(handle, &uid))
        return AE_OK;
    for (unsigned entry = 0; entry < acpi_tables.cpu_count; entry++) {
        if (acpi_tables.cpus[entry].uid != uid)
            continue;
        for (unsigned cpu = 0; cpu < count; cpu++) {
            if (((uint32_t *)apic_ids)[cpu] != acpi_tables.cpus[entry].apic_id || cpus[cpu].handle)
                continue;
            cpus[cpu].handle = handle;
            first = first ? first : &cpus[cpu];
        }
    }
    return AE_OK;
}

// Firmware has either method or both, and may load its tables of states from them.
static void declare_capabilities(acpi_handle handle, uint32_t capabilities)
{
    aml_declare_capabilities(handle, PROCESSOR_OSC_UUID, capabilities);
    uint32_t words[] = {1, 1, capabilities}; // the revision, and how many words follow
    union acpi_object argument = {.buffer = {ACPI_TYPE_BUFFER, sizeof words, (u8 *)words}};
    acpi_evaluate_object(handle, "_PDC", &(struct acpi_object_list){1, &argument}, NULL);
}

static void find_processors(void *apic_ids)
{
    acpi_walk_namespace(ACPI_TYPE_ANY, ACPI_ROOT_OBJECT, ACPI_UINT32_MAX, match_object, NULL,
                        apic_ids, NULL);
    uint32_t capabilities = CAPABILITIES;
    if (cpuid(6, 0).eax & CPUID_6_EAX_HWP)
        capabilities |= CAPABILITY_NATIVE_HWP_INTERRUPT;
    // The others' methods often rely on what the first one's has loaded.
    if (first)
        declare_capabilities(first->handle, capabilities);
    for (unsigned cpu = 0; cpu < count; cpu++)
        if (cpus[cpu].handle && &cpus[cpu] != first)
            declare_capabilities(cpus[cpu].handle, capabilities);
}

static void read_states(void *unused)
{
    (void)unused;
    for (unsigned cpu = 0; cpu < count; cpu++)
        if (cpus[cpu].handle)
            acpi_read_states(&cpus[cpu]);
}

void acpi_read_processors(const uint32_t *apic_ids, unsigned cpu_count)
{
    if (aml_abandoned() || cpu_count == 0)
        return;
    cpus = mem_require(cpu_count * sizeof *cpus);
    count = cpu_count;
    uint64_t limit_us = AML_STEP_LIMIT_US + (uint64_t)cpu_count * LIMIT_PER_CPU_US;
    if (!aml_guard("calling _OSC and _PDC", find_processors, (void *)apic_ids, limit_us) ||
        !aml_guard("reading the processors' states", read_states, NULL, limit_us))
        count = 0; // lists for only some of the processors would mislead
}

void acpi_take_processor_control(void)
{
    const struct acpi_table_fadt *fadt = &acpi_gbl_FADT;
    if (!fadt->smi_command || !acpi_first_processor())
        return;
    if (fadt->pstate_control && first->usable.pstate_count)
        acpi_os_write_port(fadt->smi_command, fadt->pstate_control, 8);
    if (fadt->cst_control && first->usable.cstate_count)
        acpi_os_write_port(fadt->smi_command, fadt->cst_control, 8);
}
