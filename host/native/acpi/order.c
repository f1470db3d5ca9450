// Finds a load order by trying. ACPICA cannot take a table back, so each try is
// made in a process of its own.
#include <limits.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drivers/acpi/acpi.h"
#include "drivers/acpi/aml.h"
#include "drivers/acpi/guard.h"
#include "host/native/acpi/folder.h"

#define TRY_HOPELESS 255

static void load(uint64_t address)
{
    for (unsigned i = 0; i < acpi_gbl_root_table_list.current_table_count; i++)
        if (acpi_gbl_root_table_list.tables[i].address == address)
            aml_load_table(i);
}

static int exit_status(pid_t child)
{
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        panic("cannot start a process");
    return WIFEXITED(status) ? WEXITSTATUS(status) : TRY_HOPELESS;
}

// How many names the table would miss if it were loaded now.
static int try_loading(uint64_t address)
{
    pid_t child = fork();
    if (child == 0) {
        aml_unresolved_names = 0;
        load(address);
        _exit(aml_abandoned() ? TRY_HOPELESS : MIN(aml_unresolved_names, TRY_HOPELESS - 1));
    }
    return exit_status(child);
}

// Takes the first table that misses nothing, or else the one that misses least.
static void sort_by_need(uint64_t *ssdts, unsigned count)
{
    for (; count > 1 && !aml_abandoned(); ssdts++, count--) {
        unsigned best = 0;
        int fewest = INT_MAX;
        for (unsigned i = 0; i < count && fewest > 0; i++) {
            int missed = try_loading(ssdts[i]);
            if (missed < fewest) {
                fewest = missed;
                best = i;
            }
        }
        uint64_t chosen = ssdts[best];
        memmove(ssdts + 1, ssdts, best * sizeof *ssdts);
        ssdts[0] = chosen;
        load(chosen);
    }
}

void folder_order_ssdts(struct folder *folder)
{
    uint64_t *ssdts = mmap(NULL, TABLES_MAX * sizeof *ssdts, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ssdts == MAP_FAILED)
        panic("out of memory");
    struct table_file *places[TABLES_MAX];
    unsigned count = 0;
    for (unsigned i = 0; i < folder->count; i++) {
        if (strcmp(folder->tables[i].signature, ACPI_SIG_SSDT) == 0) {
            places[count] = &folder->tables[i];
            ssdts[count++] = folder->tables[i].address;
        }
    }
    if (count < 2)
        return;

    pid_t child = fork();
    if (child == 0) {
        acpi_read_tables(folder_build_root(folder));
        if (aml_load_dsdt())
            sort_by_need(ssdts, count);
        _exit(0);
    }
    if (exit_status(child) == 0)
        for (unsigned i = 0; i < count; i++)
            places[i]->address = ssdts[i];
}
