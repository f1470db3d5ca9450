#include "drivers/cpu/uncore.h"

#include "drivers/cpu/processor.h"
#include "drivers/cpu/quirks.h"
#include "drivers/cpu/visit.h"
#include "platform/machine.h"

#define MSR_UNCORE_RATIO_LIMIT 0x620
#define MSR_UNCORE_PERF_STATUS 0x621

struct uncore uncore;

struct msr_change uncore_change(unsigned mhz)
{
    uint64_t ratio = mhz / UNCORE_STEP_MHZ;
    return (struct msr_change){MSR_UNCORE_RATIO_LIMIT, 0x7F7F, ratio << 8 | ratio};
}

void uncore_discover(void)
{
    uncore.absent = msrs_barred() ? msrs_barred() : "the processor has no MSR for its uncore clock";
    if (processor.vendor != VENDOR_INTEL || has_quirk(QUIRK_BEFORE_NEHALEM | QUIRK_NO_UNCORE_MSR))
        return;
    uint64_t limits = msr_or_zero(MSR_UNCORE_RATIO_LIMIT);
    uncore.max_mhz = bits(limits, 6, 0) * UNCORE_STEP_MHZ;
    uncore.min_mhz = bits(limits, 14, 8) * UNCORE_STEP_MHZ;
    if (uncore.max_mhz)
        uncore.absent = msr_accepts(uncore_change(uncore.max_mhz - UNCORE_STEP_MHZ))
                            ? NULL
                            : "MSR_UNCORE_RATIO_LIMIT does not read back what is written";
}

double uncore_mhz(void)
{
    uint64_t status = uncore.absent || machine.emulated ? 0 : msr_or_zero(MSR_UNCORE_PERF_STATUS);
    return bits(status, 6, 0) ? (double)bits(status, 6, 0) * UNCORE_STEP_MHZ : __builtin_nan("");
}
