#include "drivers/cpu/duty.h"

#include "drivers/cpu/frequency.h"
#include "drivers/cpu/processor.h"
#include "drivers/cpu/quirks.h"
#include "drivers/cpu/topology.h"
#include "drivers/cpu/visit.h"
#include "platform/machine.h"
#include "platform/registers.h"

#define IA32_CLOCK_MODULATION 0x19A
#define CLOCK_MODULATION_ENABLE BIT(4)
#define PROBE_US 2000

struct duties duties;

struct msr_change duty_change(unsigned duty)
{
    // Bits 3:0 count sixteenths. Where steps are eighths, bit 0 is reserved and stays 0.
    uint64_t field = duty == DUTY_FULL ? 0 : CLOCK_MODULATION_ENABLE | duty / DUTY_FINEST_STEP;
    return msr_field(IA32_CLOCK_MODULATION, 4, 0, field);
}

unsigned duty_following(unsigned one, unsigned other)
{
    // At 100% modulation is off, which would veto the sibling's request.
    bool vetoes = duties.needs_siblings && MAX(one, other) == DUTY_FULL;
    return vetoes || has_quirk(QUIRK_HIGHEST_DUTY) ? MIN(one, other) : MAX(one, other);
}

// The manual says both that every thread of a core must enable modulation, and
// that the lowest duty wins. Trying one thread alone shows which holds here.
static void try_alone(void *unused)
{
    (void)unused;
    uint64_t found = msr_or_zero(IA32_CLOCK_MODULATION);
    double full_mhz = frequency_sample(PROBE_US);
    msr_write(IA32_CLOCK_MODULATION, msr_changed(found, duty_change(DUTY_FULL / 4)));
    double slowed_mhz = frequency_sample(PROBE_US);
    msr_write(IA32_CLOCK_MODULATION, found);
    duties.needs_siblings = slowed_mhz > 0.75 * full_mhz;
}

void duty_discover(void)
{
    if (processor.vendor == VENDOR_INTEL && cpuid(1, 0).edx & BIT(22))
        duties.step = cpuid(6, 0).eax & BIT(5) ? DUTY_FINEST_STEP : 2 * DUTY_FINEST_STEP;
    if (msrs_barred())
        duties.absent = msrs_barred();
    else if (!duties.step)
        duties.absent = "the processor has no clock modulation";
    else if (!msr_accepts(duty_change(DUTY_FULL - 2 * DUTY_FINEST_STEP)))
        duties.absent = "IA32_CLOCK_MODULATION does not read back what is written";

    unsigned cpu = 0;
    while (cpu < machine.cpu_count && !topology.cpus[cpu].sibling)
        cpu++;
    if (!duties.absent && frequency_measurable() && cpu < machine.cpu_count)
        visit(&cpu, 1, try_alone, NULL);
}
