#include "bench/frequency/vector_code.h"

#include "drivers/cpu/processor.h"
#include "drivers/cpu/topology.h"

#define XCR0_AVX 0x06
#define XCR0_AVX512 0xE6
#define CPUID_1_ECX_FMA BIT(12)
#define CPUID_7_EBX_AVX2 BIT(5)
#define CPUID_7_EBX_AVX512F BIT(16)
#define CPUID_7_EBX_AVX512DQ BIT(17)
#define CPUID_7_EBX_AVX512BW BIT(30)
#define CPUID_7_EBX_AVX512VL BIT(31)

#define MNEMONIC(name, mnemonic) #mnemonic,
const char *const vector_mnemonics[] = {VECTOR_INSTRUCTIONS(MNEMONIC) NULL};
const char *const vector_widths[] = {"256", "512", NULL};

static const char *lacking(struct vector_code code)
{
    uint64_t listed = cpuid(7, 0).ebx, state = vector_enabled_state();
    bool wide = code.width == 512, integer = code.instruction >= VPMULLQ;
    if (wide || code.dirty || code.instruction == VPMULLQ) {
        if (!(listed & CPUID_7_EBX_AVX512F) || (state & XCR0_AVX512) != XCR0_AVX512)
            return "AVX-512";
        if (code.instruction == VPMULLQ && !(listed & CPUID_7_EBX_AVX512DQ))
            return "AVX-512 DQ";
        if (code.instruction == VPMULLQ)
            return wide || listed & CPUID_7_EBX_AVX512VL ? NULL : "AVX-512 VL";
        return wide && integer && !(listed & CPUID_7_EBX_AVX512BW) ? "AVX-512 BW" : NULL;
    }
    if ((state & XCR0_AVX) != XCR0_AVX)
        return "AVX";
    if (code.instruction <= VFMADDSUB132PS)
        return cpuid(1, 0).ecx & CPUID_1_ECX_FMA ? NULL : "FMA";
    return integer && !(listed & CPUID_7_EBX_AVX2) ? "AVX2" : NULL;
}

bool vector_check(struct trial *trial, struct vector_code code)
{
    const char *feature = lacking(code);
    return !feature || trial_skip(trial, "%u-bit %s%s needs %s, which this processor lacks",
                                  code.width, vector_mnemonics[code.instruction],
                                  code.dirty ? " with dirty upper halves" : "", feature);
}

bool workers_share_a_core(const struct window *window)
{
    for (unsigned i = 0; i < window->cpu_count; i++)
        if (window_workers_on(window, topology.cpus[window->cpus[i]].core) > 1)
            return true;
    return false;
}

void vector_execute(const struct vector_code *code, uint64_t count)
{
    vector_run(*code, count);
}
