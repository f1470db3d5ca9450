// Which processor has which event. A wrong code counts something else without
// faulting, so a model that is not listed does not get the event.
#include <string.h>

#include "drivers/cpu/features.h"
#include "drivers/cpu/pmu.h"
#include "drivers/cpu/processor.h"

// Models of family 6, as strings of bytes.
#define SKYLAKE_SERVER "\x55"
#define ICE_LAKE "\x6A\x6C\x7D\x7E\x8C\x8D\xA7" // with Tiger and Rocket Lake
#define BROADWELL_SKYLAKE "\x3D\x47\x4F\x56\x4E\x5E\x8E\x9E\xA5\xA6"
#define RAPIDS "\x8F\xCF\xAD\xAE"
#define HASWELL "\x3C\x3F\x45\x46"
#define WITH_AVX512 SKYLAKE_SERVER ICE_LAKE RAPIDS
#define WITH_RTM HASWELL BROADWELL_SKYLAKE WITH_AVX512

static const struct known_event {
    const char *name;
    uint16_t intel, amd; // unit mask and event
    const char *models;  // NULL for an architectural event
    unsigned absent_bit; // of an architectural event, in EBX of leaf 0Ah
} events[PMU_RAW] = {
    [PMU_NONE] = {"none"},
    [PMU_INSTRUCTIONS] = {"instructions", 0x00C0, 0xC0, .absent_bit = 1},
    [PMU_CYCLES] = {"cycles", 0x003C, 0x76, .absent_bit = 0},
    [PMU_REFERENCE_CYCLES] = {"ref-cycles", 0x013C, .absent_bit = 2},
    [PMU_LLC_REFERENCES] = {"llc-references", 0x4F2E, .absent_bit = 3},
    [PMU_LLC_MISSES] = {"llc-misses", 0x412E, .absent_bit = 4},
    [PMU_BRANCHES] = {"branches", 0x00C4, 0xC2, .absent_bit = 5},
    [PMU_BRANCH_MISSES] = {"branch-misses", 0x00C5, 0xC3, .absent_bit = 6},
    [PMU_LICENSE0] = {"license0", 0x0728, .models = SKYLAKE_SERVER ICE_LAKE},
    [PMU_LICENSE1] = {"license1", 0x1828, .models = SKYLAKE_SERVER ICE_LAKE},
    [PMU_LICENSE2] = {"license2", 0x2028, .models = SKYLAKE_SERVER ICE_LAKE},
    [PMU_LICENSE_THROTTLE] = {"license-throttle", 0x4028, .models = SKYLAKE_SERVER},
    [PMU_FP_256] = {"fp-256", 0x30C7, .models = BROADWELL_SKYLAKE WITH_AVX512},
    [PMU_FP_512] = {"fp-512", 0xC0C7, .models = WITH_AVX512},
    [PMU_RTM_STARTS] = {"rtm-starts", 0x01C9, .models = WITH_RTM},
    [PMU_RTM_COMMITS] = {"rtm-commits", 0x02C9, .models = WITH_RTM},
    [PMU_RTM_ABORTS] = {"rtm-aborts", 0x04C9, .models = WITH_RTM},
};

const char *pmu_event_name(size_t id)
{
    return id < PMU_RAW ? events[id].name : NULL;
}

static bool intel_has(const struct known_event *event)
{
    if (event->models)
        return processor.family == 6 && processor.model &&
               strchr(event->models, (int)processor.model);
    struct cpuid leaf = cpuid(0xA, 0);
    return event->absent_bit < bits(leaf.eax, 31, 24) && !(leaf.ebx & BIT(event->absent_bit));
}

uint64_t pmu_event_code(struct pmu_event event)
{
    if (event.id == PMU_RAW)
        return processor.vendor == VENDOR_AMD || !(event.raw >> 32) ? event.raw : 0;
    if (processor.vendor == VENDOR_AMD)
        return events[event.id].amd;
    if (event.id >= PMU_RTM_STARTS && !features.rtm_usable)
        return 0;
    return intel_has(&events[event.id]) ? events[event.id].intel : 0;
}
