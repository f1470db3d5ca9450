// As much of the platform interface as the ACPI drivers use, on a machine that
// has tables and nothing else: all other memory and every port reads 0.
#pragma once

void platform_start(void);

// The warnings so far; NULL past the last.
const char *platform_warning(unsigned index);
