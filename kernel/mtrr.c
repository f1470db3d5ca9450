// The fixed ranges are left alone: they cover the first MiB, where nothing is measured.
#include "kernel/mtrr.h"

#include "drivers/board/x86.h"
#include "platform/registers.h"

#define CPUID_1_EDX_MTRR BIT(12)
#define IA32_MTRRCAP 0xFE
#define IA32_MTRR_PHYSBASE0 0x200 // each base is followed by its mask
#define IA32_MTRR_DEF_TYPE 0x2FF
#define RANGES_MAX 40 // further ones would have the numbers of the fixed ranges
#define CR0_CD BIT(30)

static bool noted;
static uint64_t default_type, variable[2 * RANGES_MAX];
static unsigned variable_count;

void mtrr_note(void)
{
    uint64_t capabilities;
    noted = cpu_cpuid(1, 0).edx & CPUID_1_EDX_MTRR && msr_read(IA32_MTRRCAP, &capabilities) &&
            msr_read(IA32_MTRR_DEF_TYPE, &default_type);
    variable_count = noted ? 2 * MIN(bits(capabilities, 7, 0), RANGES_MAX) : 0;
    for (unsigned index = 0; index < variable_count; index++)
        noted &= msr_read(IA32_MTRR_PHYSBASE0 + index, &variable[index]);
}

static bool differs(uint32_t index, uint64_t wanted)
{
    uint64_t value;
    return msr_read(index, &value) && value != wanted;
}

static void flush_caches_and_tlb(void)
{
    __asm__ volatile("wbinvd" ::: "memory");
    WRITE_CR(3, READ_CR(3));
}

void mtrr_follow(void)
{
    if (!noted)
        return;
    bool stray = differs(IA32_MTRR_DEF_TYPE, default_type);
    for (unsigned index = 0; index < variable_count; index++)
        stray |= differs(IA32_MTRR_PHYSBASE0 + index, variable[index]);
    if (!stray)
        return;

    // The manual's order: no line may be filled while the types change.
    uint64_t cr0 = READ_CR(0);
    WRITE_CR(0, cr0 | CR0_CD);
    flush_caches_and_tlb();
    msr_write(IA32_MTRR_DEF_TYPE, 0);
    for (unsigned index = 0; index < variable_count; index++)
        msr_write(IA32_MTRR_PHYSBASE0 + index, variable[index]);
    msr_write(IA32_MTRR_DEF_TYPE, default_type);
    flush_caches_and_tlb();
    WRITE_CR(0, cr0);
}
