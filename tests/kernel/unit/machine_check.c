// Which bank a machine check is blamed on, whichever processor reports first.
// Tests: kernel/machine_check.c
#include "kernel/machine_check.h"

#include <string.h>

#include "drivers/cpu/processor.h"
#include "platform/cpus.h"
#include "platform/machine.h"
#include "platform/record.h"
#include "tests/support/check.h"

#define IA32_MCG_CAP 0x179
#define IA32_MC0_STATUS 0x401

struct machine machine;
struct processor processor;
static unsigned reporting;
static uint64_t status;

bool msr_read(uint32_t index, uint64_t *value)
{
    *value = index == IA32_MCG_CAP ? 1 : index == IA32_MC0_STATUS ? status : 0;
    return true;
}

struct cpuid cpuid(uint32_t leaf, uint32_t subleaf)
{
    (void)leaf, (void)subleaf;
    return (struct cpuid){0};
}

unsigned cpu_index(void)
{
    return reporting;
}

// The record is not looked at.
void record_count(const char *key, uint64_t count)
{
    (void)key, (void)count;
}

void record_hex(const char *key, uint64_t value)
{
    (void)key, (void)value;
}

void record_array(const char *key)
{
    (void)key;
}

void record_object(const char *key)
{
    (void)key;
}

void record_close(void)
{
}

// The next processor reports this status.
static bool blames(uint64_t next_status, const char *expected)
{
    char text[200];
    status = next_status;
    machine_check_gather();
    reporting++;
    machine_check_describe(text, sizeof text);
    return strstr(text, expected);
}

int main(void)
{
    // Each is graver than those before, by the order of Linux's mce/severity.c.
    processor.vendor = VENDOR_INTEL;
    CHECK(blames(0x9C0010000000011B, "a corrected cache error in bank 0 of processor 0"));
    processor.vendor = VENDOR_AMD;
    CHECK(blames(0x900000000000009F, "a deferred cache error in bank 0 of processor 0"));
    processor.vendor = VENDOR_INTEL;
    CHECK(blames(0xA000000000000000, "an uncorrected processor error in bank 0 of processor 2"));
    CHECK(blames(0xA00000000000009F, "an uncorrected memory error in bank 0 of processor 3"));
    CHECK(blames(0xB00000000000009F, "of processor 4")); // enabled
    CHECK(blames(0xB10000000000009F, "of processor 5")); // signalled
    CHECK(blames(0xB200000000000003, "of processor 6")); // the context is corrupt
    CHECK(blames(0xB200000000000150, "of processor 7")); // and this is no echo
    CHECK(blames(0xB20000000000009F, "of processor 7"));
    return 0;
}
