#include "drivers/cpu/rtm.h"

#include "drivers/cpu/processor.h"
#include "drivers/cpu/visit.h"

#define CPUID_7_EBX_RTM BIT(11)
#define CPUID_7_EDX_RTM_ALWAYS_ABORT BIT(11)
#define CPUID_7_EDX_TSX_FORCE_ABORT BIT(13)
#define CPUID_7_EDX_ARCH_CAPABILITIES BIT(29)

#define IA32_ARCH_CAPABILITIES 0x10A
#define ARCH_CAPABILITIES_TSX_CTRL BIT(7)
#define MSR_TSX_FORCE_ABORT 0x10F
#define RTM_FORCE_ABORT BIT(0)
#define IA32_TSX_CTRL 0x122
#define TSX_CTRL_RTM_DISABLE BIT(0)
#define TSX_CTRL_CPUID_CLEAR BIT(1)

// Any one transaction may abort, for an interrupt say.
#define TRIES 1000

// The switches come first: they can hide RTM from CPUID, and are the better reason.
static const char *switched_off(struct cpuid features)
{
    if (processor.vendor != VENDOR_INTEL || msrs_barred())
        return NULL;
    if (features.edx & CPUID_7_EDX_ARCH_CAPABILITIES &&
        msr_or_zero(IA32_ARCH_CAPABILITIES) & ARCH_CAPABILITIES_TSX_CTRL) {
        uint64_t control = msr_or_zero(IA32_TSX_CTRL);
        if (control & TSX_CTRL_RTM_DISABLE)
            return "RTM is switched off: IA32_TSX_CTRL makes every transaction abort";
        if (control & TSX_CTRL_CPUID_CLEAR)
            return "RTM is switched off: IA32_TSX_CTRL hides it from CPUID";
    }
    if (features.edx & CPUID_7_EDX_TSX_FORCE_ABORT &&
        msr_or_zero(MSR_TSX_FORCE_ABORT) & RTM_FORCE_ABORT)
        return "RTM is switched off: TSX_FORCE_ABORT makes every transaction abort";
    return NULL;
}

ALWAYS_INLINE void nothing(void *unused)
{
    (void)unused;
}

static void try_to_commit(void *failures)
{
    for (unsigned i = 0; i < TRIES; i++)
        if (transaction_run(nothing, NULL) == TRANSACTION_COMMITTED)
            return;
    word_add(failures, 1, RELAXED);
}

static const char *find_obstacle(void)
{
    struct cpuid features = cpuid(7, 0);
    if (features.edx & CPUID_7_EDX_RTM_ALWAYS_ABORT)
        return "RTM is switched off by microcode: CPUID says that every transaction aborts";
    const char *reason = switched_off(features);
    if (reason)
        return reason;
    if (!(features.ebx & CPUID_7_EBX_RTM))
        return "this processor has no RTM: CPUID does not list it";
    word_t failures = {0};
    if (!visit_all(try_to_commit, &failures))
        return "CPUID lists RTM, but XBEGIN faults";
    if (word_load(&failures, RELAXED))
        return "CPUID lists RTM, but 1000 empty transactions in a row were aborted";
    return NULL;
}

const char *rtm_unusable(void)
{
    static bool known;
    static const char *obstacle;
    if (!known)
        obstacle = find_obstacle();
    known = true;
    return obstacle;
}
