// ACPICA's configuration. It includes this file in place of Linux's.
#pragma once

#include <ctype.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ACPI_MACHINE_WIDTH 64
#define COMPILER_DEPENDENT_INT64 long long
#define COMPILER_DEPENDENT_UINT64 unsigned long long
#define ACPI_USE_SYSTEM_CLIBRARY
#define ACPI_USE_DO_WHILE_0
#define ACPI_PCI_CONFIGURED
#define ACPI_IGNORE_PACKAGE_RESOLUTION_ERRORS
#define acpi_cache_t void
#define __init
#define __iomem

#define ACPI_FLUSH_CPU_CACHE() __asm__ volatile("wbinvd" ::: "memory")

// The lock that AML shares with SMM. Releasing tells whether the firmware waits for it.
struct acpi_table_facs;
void aml_global_lock_acquire(struct acpi_table_facs *facs);
int aml_global_lock_release(struct acpi_table_facs *facs);
#define ACPI_ACQUIRE_GLOBAL_LOCK(facs, acquired) (aml_global_lock_acquire(facs), (acquired) = 1)
#define ACPI_RELEASE_GLOBAL_LOCK(facs, pending) ((pending) = aml_global_lock_release(facs))
