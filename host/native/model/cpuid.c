// CPUID: the dump's leaves, and the few bits that follow an MSR.
#include "host/native/model/dump.h"
#include "host/native/model/msr.h"
#include "host/native/model/part.h"
#include "host/native/model/timeline.h"

#define CPUID_CYCLES 200
#define RANGE_MASK 0xFFFF0000U // basic, hypervisor and extended leaves each have their highest

static bool has_subleaves(uint32_t leaf)
{
    static const uint32_t leaves[] = {
        0x04, 0x07, 0x0B, 0x0D, 0x0F, 0x10, 0x12, 0x14,       0x17,       0x18,
        0x1B, 0x1D, 0x1E, 0x1F, 0x20, 0x23, 0x24, 0x8000001D, 0x80000020, 0x80000026,
    };
    for (size_t i = 0; i < ARRAY_SIZE(leaves); i++)
        if (leaves[i] == leaf)
            return true;
    return false;
}

static bool in_range(const struct dumped_cpu *cpu, uint32_t leaf)
{
    const struct cpuid *first = dump_leaf(cpu, leaf & RANGE_MASK, 0);
    return first && (leaf <= first->eax || leaf == (leaf & RANGE_MASK));
}

struct cpuid dumped_cpuid(const struct dumped_cpu *cpu, uint32_t leaf, uint32_t subleaf)
{
    const struct cpuid *found =
        in_range(cpu, leaf) ? dump_leaf(cpu, leaf, has_subleaves(leaf) ? subleaf : 0) : NULL;
    return found ? *found : (struct cpuid){0};
}

bool monitor_enabled(const struct thread *thread)
{
    if (part_is(AMD))
        return part.monitor && !(msr_effect(thread, MSR_AMD_HWCR) & HWCR_MWAIT_DISABLE);
    return part.monitor && (!part_is(INTEL) || msr_effect(thread, MSR_MISC_ENABLE) & BIT(18));
}

struct cpuid cpu_cpuid(uint32_t leaf, uint32_t subleaf)
{
    NOTE_POSITION();
    spend(CPUID_CYCLES);
    catch_up();
    if (part_is(INTEL) && !in_range(self->dumped, leaf))
        leaf = thread_cpuid(self, 0, 0).eax;
    struct cpuid value = thread_cpuid(self, leaf, subleaf);

    // Dumps leave out the subleaf that ends the list of levels.
    if ((leaf == 0xB || leaf == 0x1F) && !value.ecx && thread_cpuid(self, leaf, 0).ebx)
        value = (struct cpuid){.ecx = subleaf & 0xFF, .edx = self->apic_id};
    if (leaf == 1 && part_is(INTEL))
        value.ecx = with_bits(value.ecx, 3, 3, monitor_enabled(self));
    if (leaf == 6 && part_is(INTEL)) {
        bool hidden = msr_effect(self, MSR_MISC_ENABLE) & MISC_ENABLE_TURBO_DISABLE;
        value.eax = with_bits(value.eax, 1, 1, part.turbo && !hidden);
    }
    return value;
}
