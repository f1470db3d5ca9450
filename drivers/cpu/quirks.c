#include "drivers/cpu/quirks.h"

#include "drivers/cpu/processor.h"

#define NEHALEM (QUIRK_NEHALEM | QUIRK_HIGHEST_DUTY | QUIRK_NO_UNCORE_MSR)
#define SILVERMONT (QUIRK_SILVERMONT | QUIRK_MODULE_CLOCKS | QUIRK_NO_UNCORE_MSR)
#define ATOM (QUIRK_MODULE_CLOCKS | QUIRK_NO_UNCORE_MSR)
#define EARLY_ATOM (QUIRK_BEFORE_NEHALEM | QUIRK_HIGHEST_DUTY)
#define XEON_FIXED_DRAM (QUIRK_CORE_CLOCKS | QUIRK_DRAM_UNIT_FIXED)
#define XEON_TPMI (QUIRK_CORE_CLOCKS | QUIRK_PSYS_UNIT_JOULE | QUIRK_NO_UNCORE_MSR)
#define FIRST_NEHALEM 0x1A

struct model_quirks {
    const char *name;
    uint8_t models[6]; // of family 6; ends with 0
    unsigned quirks;
    unsigned hwp_level_khz;
};

static const struct model_quirks table[] = {
    {"Dunnington", {0x1D}, QUIRK_BEFORE_NEHALEM | QUIRK_FLUSH_BEFORE_MONITOR, 0},
    {"Bonnell, Saltwell", {0x1C, 0x26, 0x27, 0x35, 0x36}, EARLY_ATOM, 0},
    {"Nehalem, Westmere", {0x1A, 0x1E, 0x1F, 0x25, 0x2C}, NEHALEM, 0},
    {"Nehalem-EX, Westmere-EX", {0x2E, 0x2F}, NEHALEM | QUIRK_FLUSH_BEFORE_MONITOR, 0},
    {"Sandy Bridge, Ivy Bridge", {0x2A, 0x2D, 0x3A, 0x3E}, QUIRK_NO_UNCORE_MSR, 0},
    {"Silvermont", {0x37, 0x4A, 0x4D, 0x5A, 0x5D}, SILVERMONT, 0},
    {"Airmont", {0x4C}, SILVERMONT | QUIRK_AIRMONT, 0},
    {"Goldmont", {0x5C}, ATOM | QUIRK_STORE_MAY_NOT_WAKE, 0},
    {"Denverton, Goldmont Plus, Tremont", {0x5F, 0x7A, 0x86, 0x96, 0x9C}, ATOM, 0},
    {"Alder Lake-N", {0xBE}, QUIRK_MODULE_CLOCKS, 0},
    {"Haswell to Cascade Lake Xeons", {0x3F, 0x4F, 0x56, 0x55}, XEON_FIXED_DRAM, 0},
    {"Xeon Phi", {0x57, 0x85}, QUIRK_DRAM_UNIT_FIXED | QUIRK_NO_UNCORE_MSR | QUIRK_COARSE_APERF, 0},
    {"Ice Lake-SP", {0x6A}, XEON_FIXED_DRAM | QUIRK_STORE_MAY_NOT_WAKE, 0},
    {"Ice Lake-D", {0x6C}, XEON_FIXED_DRAM, 0},
    {"Sapphire, Emerald Rapids", {0x8F, 0xCF}, QUIRK_CORE_CLOCKS | QUIRK_PSYS_UNIT_JOULE, 0},
    {"Granite Rapids", {0xAD, 0xAE}, XEON_TPMI, 0},
    {"Sierra Forest, Grand Ridge, Clearwater Forest", {0xAF, 0xB6, 0xDD}, ATOM, 0},
    {"Alder Lake, Raptor Lake", {0x97, 0x9A, 0xB7, 0xBA, 0xBF}, 0, 78741},
    {"Meteor Lake", {0xAA, 0xAC}, 0, 80000},
    {"Lunar Lake", {0xBD}, QUIRK_STORE_MAY_NOT_WAKE, 86957},
};

static struct model_quirks this_model(void)
{
    if (processor.vendor != VENDOR_INTEL)
        return (struct model_quirks){0};
    if (processor.family > 0xF) // Diamond Rapids is family 19
        return (struct model_quirks){.quirks = processor.family == 19 ? XEON_TPMI : 0};
    if (processor.family != 6 || processor.model < FIRST_NEHALEM)
        return (struct model_quirks){.quirks = QUIRK_BEFORE_NEHALEM};
    for (size_t row = 0; row < ARRAY_SIZE(table); row++)
        for (const uint8_t *model = table[row].models; *model; model++)
            if (*model == processor.model)
                return table[row];
    return (struct model_quirks){0};
}

bool has_quirk(enum quirk quirk)
{
    return this_model().quirks & quirk;
}

unsigned quirk_hwp_level_khz(void)
{
    return this_model().hwp_level_khz;
}
