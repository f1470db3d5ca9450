#include "drivers/cpu/cstate.h"

#include <stdio.h>
#include <string.h>

#include "drivers/cpu/features.h"
#include "drivers/cpu/msr.h"
#include "drivers/cpu/processor.h"
#include "drivers/cpu/quirks.h"
#include "drivers/cpu/visit.h"
#include "platform/firmware.h"
#include "platform/machine.h"

#define MSR_AMD_CSTATE_BASE_ADDR 0xC0010073
#define HWCR_MON_MWAIT_DIS BIT(9)
#define MWAIT_LEVELS 7
#define MWAIT_C6_LEVEL 2

static const struct cstate halt = {.method = {IDLE_HLT, 0}, .name = "HLT"};

struct sleep_features sleep_features;
struct cstates cstates;

static unsigned substates_of(uint32_t hint)
{
    unsigned level = hint >> 4;
    return level < MWAIT_LEVELS ? bits(cstates.substates, 4 * level + 7, 4 * level + 4) : 0;
}

unsigned cstate_listed_hints(uint8_t hints[CSTATES_MAX])
{
    unsigned count = 0;
    for (uint32_t hint = 0; hint < MWAIT_LEVELS << 4; hint++)
        if ((hint & 0xF) < substates_of(hint))
            hints[count++] = hint;
    return count;
}

static const char *why_no_mwait(void)
{
    uint64_t value = 0;
    if (!machine.privileged)
        return "MWAIT is out of reach under an operating system";
    if (!cstates.has_monitor)
        return "CPUID lists no MONITOR/MWAIT: the processor lacks it, or the firmware hides it";
    // Intel's switch, IA32_MISC_ENABLE[18], hides the CPUID flag too. AMD's may not.
    if (processor.vendor == VENDOR_AMD && !msrs_barred() && msr_read(MSR_AMD_HWCR, &value) &&
        value & HWCR_MON_MWAIT_DIS)
        return "the firmware has disabled MONITOR/MWAIT";
    return NULL;
}

static void add_state(struct idle_method method, const char *name,
                      const struct firmware_cstate *listed)
{
    if (cstates.count == CSTATES_MAX)
        return;
    struct cstate *state = &cstates.list[cstates.count++];
    state->method = method;
    if (listed) {
        state->acpi_type = listed->type;
        state->latency_us = listed->latency_us;
    }
    if (name)
        snprintf(state->name, sizeof state->name, "%s", name);
    else if (listed && processor.vendor != VENDOR_INTEL)
        snprintf(state->name, sizeof state->name, "C%u", listed->type);
}

static void add_hints(const struct firmware_cpu *firmware)
{
    for (uint32_t hint = 0; hint < MWAIT_LEVELS << 4; hint++) {
        const struct firmware_cstate *listed = NULL;
        for (unsigned i = 0; i < firmware->cstate_count; i++)
            if (firmware->cstates[i].entry == FIRMWARE_MWAIT &&
                firmware->cstates[i].argument == hint)
                listed = &firmware->cstates[i];
        // Sub-states can be numbered with gaps, which only _CST or the table reveals.
        const char *name = quirk_hint_name(hint);
        bool counted = (hint & 0xF) < substates_of(hint);
        bool exists = has_quirk(QUIRK_SPARSE_HINTS) && name;
        exists |= counted && !(has_quirk(QUIRK_NO_PLAIN_C6) && hint >> 4 == MWAIT_C6_LEVEL);
        if (hint == 0 || (substates_of(hint) && (exists || listed)))
            add_state((struct idle_method){IDLE_MWAIT, hint}, name, listed);
    }
}

static void add_ports(const struct firmware_cpu *firmware)
{
    for (unsigned i = 0; i < firmware->cstate_count; i++) {
        const struct firmware_cstate *listed = &firmware->cstates[i];
        char name[8];
        snprintf(name, sizeof name, "C%u", listed->type);
        if (listed->entry == FIRMWARE_PORT && !cstate_by_name(name))
            add_state((struct idle_method){IDLE_PORT, listed->argument}, name, listed);
    }
    if (firmware->cstate_count || processor.vendor != VENDOR_AMD || has_quirk(QUIRK_BEFORE_15H))
        return;
    uint32_t base = bits(msr_or_zero(MSR_AMD_CSTATE_BASE_ADDR), 15, 0);
    if (base)
        add_state((struct idle_method){IDLE_PORT, base + 1}, "C2", NULL);
}

void cstate_discover(void)
{
    cstates.has_monitor = cpuid(1, 0).ecx & BIT(3);
    struct cpuid monitor = cpuid(5, 0);
    cstates.substates = monitor.edx;
    cstates.timer_always_runs =
        features_arat() && (machine.emulated || cpuid(0x80000007, 0).edx & BIT(8));
    cstates.mwait_absent = why_no_mwait();
    // In Bochs 2.7 a MONITOR disarms every other processor's, and does not wake it. Two are
    // enough: one may MONITOR, find its word changed, and go on to store to the sleeper's.
    bool monitors_clash = machine.cpu_count > 1 && !strcmp(machine.platform, "bochs");
    sleep_features = (struct sleep_features){
        .mwait = !cstates.mwait_absent,
        .mwait_interrupt_break = !cstates.mwait_absent && bits(monitor.ecx, 1, 0) == 3,
        .mwaitx = cpuid(0x80000001, 0).ecx & BIT(29),
        .umwait = cpuid(7, 0).ecx & BIT(5),
        .store_may_not_wake = has_quirk(QUIRK_STORE_MAY_NOT_WAKE) || monitors_clash,
        // Bochs 2.7 monitors a stale address unless the page has just left its TLB.
        .flush_before_monitor = has_quirk(QUIRK_FLUSH_BEFORE_MONITOR) || machine.emulated,
    };
    if (sleep_features.mwait)
        add_hints(firmware_cpu(0));
    if (machine.privileged)
        add_ports(firmware_cpu(0));
}

const struct cstate *cstate_by_hint(uint32_t hint)
{
    for (unsigned i = 0; i < cstates.count; i++)
        if (cstates.list[i].method.kind == IDLE_MWAIT && cstates.list[i].method.argument == hint)
            return &cstates.list[i];
    return NULL;
}

static bool same_name(const char *a, const char *b)
{
    // Names hold letters and digits only, and bit 5 is the case of a letter.
    for (; *a && *b; a++, b++)
        if ((*a | 0x20) != (*b | 0x20))
            return false;
    return *a == *b;
}

static const struct cstate *by_own_name(const char *name)
{
    for (unsigned i = 0; i < cstates.count; i++)
        if (same_name(cstates.list[i].name, name))
            return &cstates.list[i];
    return NULL;
}

const struct cstate *cstate_by_name(const char *name)
{
    if (by_own_name(name))
        return by_own_name(name);
    for (unsigned i = 0; i < cstates.count; i++) {
        char acpi_name[16];
        snprintf(acpi_name, sizeof acpi_name, "C%u", cstates.list[i].acpi_type);
        if (cstates.list[i].acpi_type && same_name(acpi_name, name))
            return &cstates.list[i];
    }
    // Atoms have no plain C6, and the name then stands for their C6s.
    return same_name(name, "C6") ? by_own_name("C6s") : NULL;
}

const struct cstate *cstate_halt(void)
{
    return &halt;
}

bool cstate_is_deep(const struct cstate *state)
{
    return state->method.kind == IDLE_PORT ||
           (state->method.kind == IDLE_MWAIT && state->method.argument >= 0x10);
}

const struct cstate *cstate_deepest(void)
{
    // Only states that the model or the firmware vouches for by a name.
    const struct cstate *deepest = &halt;
    for (unsigned i = 0; i < cstates.count; i++) {
        const struct cstate *state = &cstates.list[i];
        if (state->method.kind == IDLE_PORT && deepest->method.kind == IDLE_MWAIT &&
            cstate_is_deep(deepest))
            break;
        if ((state->name[0] || state->acpi_type) &&
            (cstates.timer_always_runs || !cstate_is_deep(state)))
            deepest = state;
    }
    return deepest;
}

struct cstate_text cstate_text(const struct cstate *state)
{
    struct cstate_text out;
    uint32_t argument = state->method.argument;
    if (state->method.kind == IDLE_HLT)
        snprintf(out.text, sizeof out.text, "%s", state->name);
    else if (state->method.kind == IDLE_PORT)
        snprintf(out.text, sizeof out.text, "%s (port 0x%x)", state->name, argument);
    else if (state->name[0])
        snprintf(out.text, sizeof out.text, "%s (0x%02x)", state->name, argument);
    else
        snprintf(out.text, sizeof out.text, "0x%02x", argument);
    return out;
}

static void stir(void *unused)
{
    (void)unused;
}

void cstate_set_idle(const struct cstate *state)
{
    static const struct cstate *current = &halt;
    if (state == current)
        return;
    current = state;
    cpus_set_idle(state->method);
    visit_all(stir, NULL); // a sleeper takes up the method only when it next lies down
}
