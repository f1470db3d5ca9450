#include "drivers/cpu/switches.h"

#include "drivers/cpu/journal.h"
#include "drivers/cpu/processor.h"
#include "drivers/cpu/quirks.h"
#include "drivers/cpu/visit.h"

#define MSR_PKG_CST_CONFIG_CONTROL 0xE2
#define MSR_POWER_CTL 0x1FC
#define IA32_PKG_HDC_CTL 0xDB0
#define IA32_PM_CTL1 0xDB1
#define IA32_THREAD_STALL 0xDB2

#define POWER_CTL_C1E_ENABLE BIT(1)
#define CST_CONFIG_C3_AUTO_DEMOTION BIT(25)
#define CST_CONFIG_C1_AUTO_DEMOTION BIT(26)

struct switch_state switches[SWITCH_COUNT];

// CFG Lock covers only bits 15:0 of MSR_PKG_CST_CONFIG_CONTROL, so whether a
// switch is locked is found by trying it.
static struct msr_change switch_change(enum power_switch which, bool on)
{
    if (which == SWITCH_HDC)
        return msr_field(IA32_PKG_HDC_CTL, 0, 0, on);
    if (which == SWITCH_C1E_PROMOTION)
        return (struct msr_change){MSR_POWER_CTL, POWER_CTL_C1E_ENABLE, on ? UINT64_MAX : 0};
    // Demotion to C3 is reserved on parts that have no C3, so it is only ever cleared.
    uint64_t mask = CST_CONFIG_C1_AUTO_DEMOTION | (on ? 0 : CST_CONFIG_C3_AUTO_DEMOTION);
    return (struct msr_change){MSR_PKG_CST_CONFIG_CONTROL, mask, on ? UINT64_MAX : 0};
}

static void probe(enum power_switch which, bool listed, const char *lacking)
{
    struct switch_state *state = &switches[which];
    struct msr_change off = switch_change(which, false);
    uint64_t value = 0;
    state->absent = msrs_barred() ? msrs_barred() : lacking;
    if (msrs_barred() || !listed || !msr_read(off.msr, &value))
        return;
    state->found_on = value & off.mask;
    bool movable = msr_accepts(switch_change(which, !state->found_on));
    state->known = movable || value; // an emulator reads every register as 0
    state->absent = movable ? NULL : "the switch is locked, or does not read back what is written";
}

void switches_discover(void)
{
    bool intel = processor.vendor == VENDOR_INTEL && !has_quirk(QUIRK_BEFORE_NEHALEM);
    probe(SWITCH_HDC, intel && cpuid(6, 0).eax & BIT(13), "the processor has no HDC");
    probe(SWITCH_C1E_PROMOTION, intel, "the processor has no switch for C1E promotion");
    probe(SWITCH_DEMOTION, intel && !has_quirk(QUIRK_SILVERMONT),
          "the processor has no switch for C-state demotion");
}

const char *switch_name(enum power_switch which)
{
    static const char *const names[SWITCH_COUNT] = {"hdc", "c1e", "demotion"};
    return names[which];
}

void switch_queue(enum power_switch which, bool on)
{
    journal_queue_all(switch_change(which, on));
    if (which == SWITCH_HDC && on)
        journal_queue_all(msr_field(IA32_PM_CTL1, 0, 0, 1));
}

uint64_t hdc_stalled_ticks(void)
{
    return switches[SWITCH_HDC].absent ? 0 : msr_or_zero(IA32_THREAD_STALL);
}
