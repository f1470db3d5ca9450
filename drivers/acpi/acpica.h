// ACPICA's interface, and the few of its internals that the drivers use.
#pragma once

#include <acpi/acpi.h>

#include <accommon.h>

#include <acevents.h>
#include <acnamesp.h>
#include <actables.h>

#include "platform/base.h"

// The nth table with this signature, from 1. NULL if there is none, or if it is
// shorter than `bytes`.
const void *acpi_table(const char *signature, unsigned instance, size_t bytes);
