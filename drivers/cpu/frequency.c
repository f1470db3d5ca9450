#include "drivers/cpu/frequency.h"

#include "drivers/cpu/processor.h"
#include "drivers/cpu/quirks.h"
#include "drivers/cpu/visit.h"
#include "platform/machine.h"
#include "platform/ops.h"

#define IA32_MPERF 0xE7
#define IA32_APERF 0xE8

static bool measurable;
static unsigned clocks_per_step;

void frequency_discover(void)
{
    clocks_per_step = has_quirk(QUIRK_COARSE_APERF) ? 1024 : 1;
    // An emulator that has the counters copies the TSC into both, which would
    // pass for a measurement.
    measurable = !msrs_barred() && !machine.emulated && cpuid(6, 0).ecx & BIT(0);
    measurable = measurable && frequency_sample(20) > 0;
}

bool frequency_measurable(void)
{
    return measurable;
}

struct cycle_counts frequency_read(void)
{
    struct cycle_counts counts = {0};
    if (measurable) {
        msr_read(IA32_APERF, &counts.aperf);
        msr_read(IA32_MPERF, &counts.mperf);
        counts.aperf *= clocks_per_step;
        counts.mperf *= clocks_per_step;
    }
    return counts;
}

double frequency_mhz(struct cycle_counts elapsed)
{
    if (!elapsed.aperf || !elapsed.mperf)
        return __builtin_nan("");
    return (double)machine.tsc_hz / 1e6 * (double)elapsed.aperf / (double)elapsed.mperf;
}

double frequency_sample(uint64_t us)
{
    struct cycle_counts start = frequency_read(), elapsed = {0};
    cpu_delay(ticks_from_us(us), RELAX_NONE);
    frequency_add_since(&elapsed, start);
    return frequency_mhz(elapsed);
}
