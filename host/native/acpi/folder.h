// A folder with one binary ACPI table in each file, made into firmware memory.
#pragma once

#include "platform/base.h"

#define TABLES_MAX 256

struct table_file {
    char signature[5];
    uint64_t address;
};

struct folder {
    struct table_file tables[TABLES_MAX];
    unsigned count;
};

// Reads the tables in the natural order of their names. Exits on a malformed folder.
void folder_read(const char *path, struct folder *folder);

// Builds the root tables that a dump lacks, listing the tables in the folder's
// order, and returns the RSDP's address.
uint64_t folder_build_root(const struct folder *folder);

// The bytes of the tables at that address; NULL if it is not among them.
void *folder_memory(uint64_t address, size_t bytes);

// A dump does not say in which order the firmware listed its SSDTs. This moves
// each one behind those that declare the names it needs.
void folder_order_ssdts(struct folder *folder);

// Says what is wrong with the input, and exits with status 2.
_Noreturn void reject(const char *format, ...) PRINTF_LIKE(1);
