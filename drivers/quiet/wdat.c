// The watchdog that the WDAT table describes, as short programs of register accesses.
#include "drivers/acpi/acpica.h"
#include "drivers/quiet/steps.h"

static unsigned access_bits(const struct acpi_generic_address *where)
{
    if (where->access_width >= 1 && where->access_width <= 3)
        return 4U << where->access_width;
    return where->bit_width > 16 ? 32 : where->bit_width > 8 ? 16 : 8;
}

// The whole register. The table's own mask and offset pick the field.
static struct acpi_generic_address register_of(const struct acpi_wdat_entry *entry)
{
    const struct acpi_generic_address *where = &entry->register_region;
    return (struct acpi_generic_address){
        .space_id = where->space_id, .bit_width = access_bits(where), .address = where->address};
}

// False if the instruction cannot be carried out, or reads something else than its value.
static bool execute(const struct acpi_wdat_entry *entry)
{
    struct acpi_generic_address where = register_of(entry);
    unsigned shift = entry->register_region.bit_offset % 32;
    unsigned instruction = entry->instruction & ~ACPI_WDAT_PRESERVE_REGISTER;
    u64 value = 0, mask = (u64)entry->mask << shift;
    if (instruction == ACPI_WDAT_READ_VALUE)
        return ACPI_SUCCESS(acpi_read(&value, &where)) && (value & mask) >> shift == entry->value;
    if (instruction != ACPI_WDAT_WRITE_VALUE ||
        ((entry->instruction & ACPI_WDAT_PRESERVE_REGISTER) &&
         ACPI_FAILURE(acpi_read(&value, &where))))
        return false;
    return ACPI_SUCCESS(acpi_write((value & ~mask) | ((u64)entry->value << shift & mask), &where));
}

enum result { ACTION_MISSING, ACTION_TRUE, ACTION_FALSE };

static enum result run_action(const struct acpi_table_wdat *wdat, unsigned action)
{
    const struct acpi_wdat_entry *entries = (const void *)(wdat + 1);
    size_t count = MIN(wdat->entries, (wdat->header.length - sizeof *wdat) / sizeof *entries);
    enum result result = ACTION_MISSING;
    for (size_t i = 0; i < count && result != ACTION_FALSE; i++)
        if (entries[i].action == action)
            result = execute(&entries[i]) ? ACTION_TRUE : ACTION_FALSE;
    return result;
}

enum outcome wdat_stop_watchdog(void)
{
    const struct acpi_table_wdat *wdat = acpi_table(ACPI_SIG_WDAT, 1, sizeof *wdat);
    if (!wdat)
        return OUTCOME_ABSENT;
    if (!(wdat->flags & ACPI_WDAT_ENABLED))
        return OUTCOME_DISABLED;
    bool told = run_action(wdat, ACPI_WDAT_SET_STOPPED_STATE) == ACTION_TRUE;
    enum result running = run_action(wdat, ACPI_WDAT_GET_RUNNING_STATE);
    bool stopped = running == ACTION_MISSING ? told : running == ACTION_FALSE;
    return stopped ? OUTCOME_WORKED : OUTCOME_LOCKED;
}
