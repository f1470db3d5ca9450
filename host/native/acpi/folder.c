#include "host/native/acpi/folder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "drivers/acpi/acpica.h"
#include "platform/record.h"

// Below 4 GiB, for the sake of old FADTs, and below where firmware keeps anything.
#define MEMORY_START UINT64_C(0x1000000)
#define MEMORY_MIB 16

static _Alignas(64) uint8_t memory[MEMORY_MIB << 20];
static size_t memory_used;

void reject(const char *format, ...)
{
    char message[PATH_MAX + 256];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    for (const char *at = message; *at; at++)
        fputc(iscntrl((unsigned char)*at) ? '?' : *at, stderr);
    fputc('\n', stderr);
    exit(2);
}

void *folder_memory(uint64_t address, size_t bytes)
{
    uint64_t offset = address - MEMORY_START;
    return offset < memory_used && bytes <= memory_used - offset ? memory + offset : NULL;
}

static uint64_t reserve(size_t bytes)
{
    if (bytes > sizeof memory - memory_used)
        reject("the tables are larger than %d MiB together", MEMORY_MIB);
    uint64_t address = MEMORY_START + memory_used;
    memory_used += ACPI_ROUND_UP(bytes, 64);
    return address;
}

static uint8_t sum(const void *bytes, size_t length)
{
    uint8_t total = 0;
    while (length--)
        total += ((const uint8_t *)bytes)[length];
    return total;
}

static void seal(struct acpi_table_header *table)
{
    table->checksum -= sum(table, table->length);
}

// acpixtract and iasl give an extension; /sys/firmware/acpi/tables has names such as SSDT12.
static int is_table_name(const struct dirent *entry)
{
    const char *name = entry->d_name, *extension = strrchr(name, '.');
    if (extension)
        return name[0] != '.' &&
               (strcasecmp(extension, ".dat") == 0 || strcasecmp(extension, ".aml") == 0);
    return strlen(name) >= 4 && strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_!") >= 4 &&
           name[4 + strspn(name + 4, "0123456789")] == '\0';
}

static bool is(const char *signature, const char *name)
{
    return memcmp(signature, name, ACPI_NAMESEG_SIZE) == 0;
}

static void read_table(const char *path, struct folder *folder)
{
    struct stat file;
    if (stat(path, &file) != 0)
        reject("%s: %s", path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        reject("%s: not a regular file", path);
    FILE *stream = fopen(path, "rb");
    if (!stream)
        reject("%s: %s", path, strerror(errno));

    struct acpi_table_header header = {0};
    size_t got = fread(&header, 1, sizeof header, stream);
    if (is(header.signature, "RSD ") || is(header.signature, ACPI_SIG_RSDT) ||
        is(header.signature, ACPI_SIG_XSDT)) {
        fclose(stream); // their pointers are the real machine's
        return;
    }
    if (got < sizeof header)
        reject("%s: %zu bytes are too few for an ACPI table", path, got);
    if (memcmp(header.signature + ACPI_NAMESEG_SIZE, " @ 0x", 5) == 0)
        reject("%s: this is acpidump's text; split it into tables with acpixtract -a", path);
    for (unsigned i = 0; i < ACPI_NAMESEG_SIZE; i++)
        if (!isprint((unsigned char)header.signature[i]))
            reject("%s: not an ACPI table: it does not start with a signature", path);
    if (header.length < sizeof header || header.length > file.st_size)
        reject("%s: cut short, or not an ACPI table: its header says %u bytes, and it has %lld",
               path, header.length, (long long)file.st_size);
    if (folder->count == TABLES_MAX)
        reject("%s: a folder may hold at most %d tables", path, TABLES_MAX);

    struct table_file *table = &folder->tables[folder->count++];
    memcpy(table->signature, header.signature, ACPI_NAMESEG_SIZE);
    table->address = reserve(header.length);
    void *bytes = folder_memory(table->address, header.length);
    if (fseek(stream, 0, SEEK_SET) != 0 || fread(bytes, 1, header.length, stream) != header.length)
        reject("%s: cannot be read to its end", path);
    fclose(stream);
    if (!is(header.signature, ACPI_SIG_FACS) && sum(bytes, header.length) != 0)
        record_warning("%s has a wrong checksum", strrchr(path, '/') + 1);
}

static uint64_t address_of(const struct folder *folder, const char *signature)
{
    for (unsigned i = 0; i < folder->count; i++)
        if (is(folder->tables[i].signature, signature))
            return folder->tables[i].address;
    return 0;
}

static void redirect_fadt(const char *path, const struct folder *folder)
{
    struct acpi_table_fadt *fadt = folder_memory(address_of(folder, ACPI_SIG_FADT), 1);
    if (fadt->header.length < ACPI_FADT_V1_SIZE)
        reject("%s: its FACP has %u bytes, and the shortest valid one has %u", path,
               fadt->header.length, ACPI_FADT_V1_SIZE);
    fadt->dsdt = address_of(folder, ACPI_SIG_DSDT);
    fadt->facs = address_of(folder, ACPI_SIG_FACS);
    if (fadt->header.length >= offsetof(struct acpi_table_fadt, xpm1a_event_block))
        fadt->Xdsdt = fadt->Xfacs = 0;
    seal(&fadt->header);
}

void folder_read(const char *path, struct folder *folder)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_table_name, versionsort);
    if (count < 0)
        reject("%s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        char file[PATH_MAX + NAME_MAX + 2];
        snprintf(file, sizeof file, "%s/%s", path, entries[i]->d_name);
        read_table(file, folder);
        free(entries[i]);
    }
    free(entries);

    if (folder->count == 0)
        reject("%s: no ACPI tables here; `acpidump -b` writes them as .dat files", path);
    static const char *const needed[] = {ACPI_SIG_FADT, ACPI_SIG_DSDT, ACPI_SIG_MADT};
    for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
        if (!address_of(folder, needed[i]))
            reject("%s: the dump is incomplete: it has no %s table", path, needed[i]);
    redirect_fadt(path, folder);
}

uint64_t folder_build_root(const struct folder *folder)
{
    uint64_t xsdt_address = reserve(sizeof(struct acpi_table_xsdt) + folder->count * sizeof(u64));
    struct acpi_table_header *xsdt = folder_memory(xsdt_address, 1);
    *xsdt = (struct acpi_table_header){.signature = "XSDT", .length = sizeof *xsdt, .revision = 1};
    for (const struct table_file *table = folder->tables; table < folder->tables + folder->count;
         table++) {
        // The FADT points to the first two, and only the first FADT was redirected.
        if (is(table->signature, ACPI_SIG_DSDT) || is(table->signature, ACPI_SIG_FACS) ||
            (is(table->signature, ACPI_SIG_FADT) &&
             table->address != address_of(folder, ACPI_SIG_FADT)))
            continue;
        memcpy((char *)xsdt + xsdt->length, &table->address, sizeof table->address);
        xsdt->length += sizeof table->address;
    }
    seal(xsdt);

    uint64_t rsdp_address = reserve(sizeof(struct acpi_table_rsdp));
    struct acpi_table_rsdp *rsdp = folder_memory(rsdp_address, sizeof *rsdp);
    *rsdp = (struct acpi_table_rsdp){.signature = "RSD PTR ",
                                     .revision = 2,
                                     .length = sizeof *rsdp,
                                     .xsdt_physical_address = xsdt_address};
    rsdp->checksum -= sum(rsdp, ACPI_RSDP_CHECKSUM_LENGTH);
    rsdp->extended_checksum -= sum(rsdp, sizeof *rsdp);
    return rsdp_address;
}
