// _PSS, _PCT, _PPC, _PSD, _CPC and _CST. Nothing about their shape is taken on trust.
#include "drivers/acpi/guard.h"
#include "drivers/acpi/os_access.h"
#include "drivers/acpi/processors.h"
#include "platform/machine.h"
#include "platform/memory.h"
#include "platform/record.h"

#define STATES_MAX 255
#define PSTATE_MHZ_MAX 20000

// In a register of the FFH space, the bit offset gives the kind of C-state.
#define FFH_CLASS_MWAIT 2

struct object {
    const char *name;
    // NULL if the package was good, else what is wrong with it.
    const char *(*read)(struct acpi_processor *cpu, const union acpi_object *package);
    bool warned;  // every processor tends to have the same fault
    bool endless; // and each would take as long over it
};

static const union acpi_object *element(const union acpi_object *package, unsigned index,
                                        acpi_object_type type)
{
    if (!package || index >= package->package.count)
        return NULL;
    const union acpi_object *found = &package->package.elements[index];
    return found->type == type ? found : NULL;
}

// Elements first, first + 1, ... of a package, all of which must be integers.
static bool integers(const union acpi_object *package, unsigned first, unsigned count, u64 *values)
{
    for (unsigned i = 0; i < count; i++) {
        const union acpi_object *found = element(package, first + i, ACPI_TYPE_INTEGER);
        if (!found)
            return false;
        values[i] = found->integer.value;
    }
    return true;
}

// A buffer that holds a Register() descriptor: its tag, two bytes of length, an address.
static bool register_at(const union acpi_object *package, unsigned index,
                        struct acpi_generic_address *where)
{
    const union acpi_object *found = element(package, index, ACPI_TYPE_BUFFER);
    if (!found || found->buffer.length < 3 + sizeof *where ||
        found->buffer.pointer[0] != ACPI_RESOURCE_NAME_GENERIC_REGISTER)
        return false;
    memcpy(where, found->buffer.pointer + 3, sizeof *where);
    return true;
}

static const char *read_pss(struct acpi_processor *cpu, const union acpi_object *package)
{
    unsigned count = package->package.count;
    if (count == 0 || count > STATES_MAX)
        return "it has no entries, or too many";
    struct firmware_pstate *all = mem_require(2 * sizeof *all * count), *usable = all + count;
    unsigned usable_count = 0;
    for (unsigned i = 0; i < count; i++) {
        u64 field[6];
        if (!integers(element(package, i, ACPI_TYPE_PACKAGE), 0, 6, field)) {
            mem_free(all);
            return "an entry is not six integers";
        }
        all[i] = (struct firmware_pstate){field[0], field[1], field[2], field[4], field[5]};
        // Firmware pads the list with zeros, all ones or copies of the last entry.
        if (field[0] && field[0] <= PSTATE_MHZ_MAX &&
            (!usable_count || all[i].control != usable[usable_count - 1].control ||
             all[i].mhz != usable[usable_count - 1].mhz))
            usable[usable_count++] = all[i];
    }
    cpu->pss = all;
    cpu->pss_count = count;
    cpu->usable.pstates = usable;
    cpu->usable.pstate_count = usable_count;
    return NULL;
}

// Values meant for a port, where SMM listens, must never reach an MSR.
static const char *read_pct(struct acpi_processor *cpu, const union acpi_object *package)
{
    struct acpi_generic_address control;
    if (!cpu->usable.pstate_count ||
        (register_at(package, 0, &control) && control.space_id == ACPI_ADR_SPACE_FIXED_HARDWARE))
        return NULL;
    cpu->usable.pstate_count = 0;
    return "it does not name the processor's own register, so _PSS is of no use";
}

static const char *read_psd(struct acpi_processor *cpu, const union acpi_object *package)
{
    u64 field[5];
    if (!integers(element(package, 0, ACPI_TYPE_PACKAGE), 0, 5, field))
        return "its entry is not five integers";
    // A domain of no processors is a template that the firmware did not fill in.
    cpu->usable.has_domain = field[4] != 0;
    cpu->usable.domain = field[2];
    return NULL;
}

static uint32_t cppc_level(const union acpi_object *package, unsigned index)
{
    u64 value = 0;
    struct acpi_generic_address where;
    if (integers(package, index, 1, &value))
        return value;
    if (register_at(package, index, &where) && where.space_id == ACPI_ADR_SPACE_SYSTEM_MEMORY &&
        where.address && ACPI_SUCCESS(acpi_read(&value, &where)))
        return value;
    return 0;
}

static const char *read_cpc(struct acpi_processor *cpu, const union acpi_object *package)
{
    if (package->package.count < 17)
        return "it has too few entries";
    cpu->usable.has_cppc = true;
    cpu->usable.cppc = (struct firmware_cppc){
        .highest = cppc_level(package, 2),
        .nominal = cppc_level(package, 3),
        .lowest_nonlinear = cppc_level(package, 4),
        .lowest = cppc_level(package, 5),
        .lowest_mhz = cppc_level(package, 21), // these two from revision 3
        .nominal_mhz = cppc_level(package, 22),
    };
    return NULL;
}

static bool cstate_from(const struct acpi_cst_entry *entry, struct firmware_cstate *state)
{
    const struct acpi_generic_address *where = &entry->where;
    *state =
        (struct firmware_cstate){entry->type, FIRMWARE_HLT, 0, entry->latency_us, entry->power_mw};
    if (entry->type < 1 || entry->type > 3)
        return false;
    if (where->space_id == ACPI_ADR_SPACE_FIXED_HARDWARE && where->bit_offset == FFH_CLASS_MWAIT &&
        where->address <= UINT8_MAX)
        state->entry = FIRMWARE_MWAIT;
    else if (entry->type == 1)
        return true;
    else if (where->space_id == ACPI_ADR_SPACE_SYSTEM_IO && where->address &&
             where->address <= UINT16_MAX)
        state->entry = FIRMWARE_PORT;
    else
        return false;
    state->argument = where->address;
    return true;
}

static const char *read_cst(struct acpi_processor *cpu, const union acpi_object *package)
{
    if (package->package.count < 2 || package->package.count > STATES_MAX + 1)
        return "it has no entries, or too many";
    unsigned count = package->package.count - 1; // the first element is the count
    struct acpi_cst_entry *all = mem_require(count * sizeof *all);
    for (unsigned i = 0; i < count; i++) {
        const union acpi_object *entry = element(package, i + 1, ACPI_TYPE_PACKAGE);
        u64 field[3];
        if (!register_at(entry, 0, &all[i].where) || !integers(entry, 1, 3, field)) {
            mem_free(all);
            return "an entry is not a register and three integers";
        }
        all[i] = (struct acpi_cst_entry){all[i].where, field[0], field[1], field[2]};
    }
    struct firmware_cstate *usable = mem_require(count * sizeof *usable);
    for (unsigned i = 0; i < count; i++)
        cpu->usable.cstate_count += cstate_from(&all[i], &usable[cpu->usable.cstate_count]);
    cpu->cst = all;
    cpu->cst_count = count;
    cpu->usable.cstates = usable;
    return NULL;
}

// Returns whether the evaluation read anything outside the tables.
static bool evaluate(struct acpi_processor *cpu, struct object *object)
{
    acpi_handle handle;
    if (object->endless ||
        ACPI_FAILURE(acpi_get_handle(cpu->handle, (char *)object->name, &handle)))
        return false;
    uint64_t reads_before = aml_outside_reads;
    struct acpi_buffer result = {ACPI_ALLOCATE_BUFFER, NULL};
    acpi_status status = acpi_evaluate_object_typed(handle, NULL, NULL, &result, ACPI_TYPE_PACKAGE);
    const char *fault =
        ACPI_SUCCESS(status) ? object->read(cpu, result.pointer) : acpi_format_exception(status);
    acpi_os_free(result.pointer);
    aml_forget_errors();

    object->endless = status == AE_AML_LOOP_TIMEOUT;
    // Where there is no machine behind the tables, what was read is made up, and so is the fault.
    bool read_outside = aml_outside_reads != reads_before;
    if (fault && !object->warned && (machine.privileged || !read_outside)) {
        object->warned = true;
        record_warning("ACPI: %s of processor %.4s is ignored: %s", object->name,
                       acpi_ut_get_node_name(cpu->handle), fault);
    }
    return read_outside;
}

void acpi_read_states(struct acpi_processor *cpu)
{
    static struct object pss = {.name = "_PSS", .read = read_pss},
                         pct = {.name = "_PCT", .read = read_pct},
                         psd = {.name = "_PSD", .read = read_psd},
                         cpc = {.name = "_CPC", .read = read_cpc},
                         cst = {.name = "_CST", .read = read_cst};
    cpu->pss_read_outside = evaluate(cpu, &pss);
    cpu->cst_read_outside = evaluate(cpu, &cst);
    evaluate(cpu, &pct);
    evaluate(cpu, &psd);
    evaluate(cpu, &cpc);

    u64 limit;
    if (cpu->usable.pstate_count &&
        ACPI_SUCCESS(acpi_ut_evaluate_numeric_object("_PPC", cpu->handle, &limit)) &&
        limit < cpu->usable.pstate_count)
        cpu->usable.pstate_limit = limit;
}
