#include "drivers/cpu/duty.h"

#include "drivers/cpu/processor.h"
#include "drivers/cpu/visit.h"

#define IA32_CLOCK_MODULATION 0x19A
#define CLOCK_MODULATION_ENABLE BIT(4)

struct duties duties;

struct msr_change duty_change(unsigned duty)
{
    // Bits 3:0 count sixteenths. Where steps are eighths, bit 0 is reserved and stays 0.
    uint64_t field = duty == DUTY_FULL ? 0 : CLOCK_MODULATION_ENABLE | duty / DUTY_FINEST_STEP;
    return msr_field(IA32_CLOCK_MODULATION, 4, 0, field);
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
}
