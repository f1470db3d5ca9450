// Intel's registers for C-states, and its count of SMIs.
#include "host/native/model/msr.h"
#include "host/native/model/part.h"
#include "host/native/model/sleep.h"

#define CFG_LOCK BIT(15)
#define DEMOTION_BITS FIELD_MASK(28, 25)

// Every package state allowed, demotion on, and not locked.
static uint64_t first_config(const struct thread *thread)
{
    (void)thread;
    return DEMOTION_BITS | (part_is(HASWELL | SKYLAKE) ? 8 : 7);
}

static bool accept_config(const struct thread *thread, uint64_t old, uint64_t *value)
{
    (void)thread;
    return !(old & CFG_LOCK) || !bits(old ^ *value, 15, 0);
}

static uint64_t count_smis(struct thread *thread)
{
    (void)thread;
    return model.smis;
}

#define RESIDENCY(name, unit, from, to) \
    static uint64_t name(struct thread *thread) \
    { \
        return residency_ticks(&thread->unit->residency, from, to); \
    }

RESIDENCY(core_c1, core, C1, C1E)
RESIDENCY(core_c3, core, C3, C3)
RESIDENCY(core_c6, core, C6, C6)
RESIDENCY(core_c7, core, C7, C10) // the deeper states differ only for the package
RESIDENCY(package_c2, core->package, C2, C2)
RESIDENCY(package_c3, core->package, C3, C3)
RESIDENCY(package_c6, core->package, C6, C6)
RESIDENCY(package_c7, core->package, C7, C7)
RESIDENCY(package_c8, core->package, C8, C8)
RESIDENCY(package_c9, core->package, C9, C9)
RESIDENCY(package_c10, core->package, C10, C10)

// Silvermont counts package C6 where the others count C7.
static uint64_t package_c7_or_c6(struct thread *thread)
{
    return part_is(SILVERMONT) ? package_c6(thread) : package_c7(thread);
}

// Nehalem has no counter for core C7, and its C6 counter takes that time too.
static uint64_t core_c6_or_deeper(struct thread *thread)
{
    return core_c6(thread) + (part_is(NEHALEM | GOLDMONT) ? core_c7(thread) : 0);
}

#define HAS_C3 (NEHALEM | CLIENTS | SANDY_BRIDGE_SERVER | HASWELL_SERVER | GOLDMONT)
#define HAS_C7 (CLIENTS | SANDY_BRIDGE_SERVER | HASWELL_SERVER)

const struct msr_rule intel_sleep_msrs[] = {
    {0x34, SINCE_NEHALEM, .count = count_smis},
    {MSR_UMWAIT_CONTROL, INTEL, .needs = {7, ECX, 5}, .writable = FIELD_MASK(31, 2) | 1},
    {MSR_PKG_CST_CONFIG_CONTROL, SINCE_NEHALEM, .initial_for = first_config, .scope = PER_CORE,
     .writable = FIELD_MASK(3, 0) | BIT(10) | CFG_LOCK | FIELD_MASK(30, 25),
     .accept = accept_config},
    {MSR_POWER_CTL, NEHALEM | SINCE_SANDY_BRIDGE, .initial = BIT(1), .scope = PER_PACKAGE,
     .writable = BIT(0) | BIT(1) | BIT(19) | BIT(20)},
    {0x660, SILVERMONT | GOLDMONT | SAPPHIRE_RAPIDS, .count = core_c1},
    {0x3FC, HAS_C3, .count = core_c3},
    {0x3FD, SINCE_NEHALEM, .count = core_c6_or_deeper},
    {0x3FE, HAS_C7, .count = core_c7},
    {0x60D, SINCE_SANDY_BRIDGE, .count = package_c2},
    {0x3F8, HAS_C3, .count = package_c3},
    {0x3F9, NEHALEM | SINCE_SANDY_BRIDGE, .count = package_c6},
    {0x3FA, NEHALEM | HAS_C7 | SILVERMONT, .count = package_c7_or_c6},
    {0x630, HASWELL | SKYLAKE, .count = package_c8},
    {0x631, HASWELL | SKYLAKE, .count = package_c9},
    {0x632, HASWELL | SKYLAKE | GOLDMONT, .count = package_c10},
    {0},
};
