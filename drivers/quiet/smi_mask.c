// Masking the chipset's SMIs. Only an enable that was found set is ever set:
// firmware that left one clear may have no handler for it.
#include <stdio.h>
#include <string.h>

#include "drivers/quiet/chipset.h"
#include "platform/firmware.h"

static struct smi_switches switches;
static uint32_t cleared;

static void list_sources(char *text, size_t size, uint32_t enables)
{
    text[0] = '\0';
    for (const struct smi_source *source = switches.sources; source->name; source++) {
        size_t used = strlen(text);
        if (enables & source->bit)
            snprintf(text + used, size - used, "%s%s", used ? " " : "", source->name);
    }
}

bool firmware_mask_smis(struct smi_masking *masking)
{
    if (!intel_smi_switches(&switches) && !amd_smi_switches(&switches))
        return false;
    uint32_t known = 0;
    for (const struct smi_source *source = switches.sources; source->name; source++)
        known |= source->bit;

    uint32_t found = switches.read();
    switches.write(found & ~(known & ~switches.needed));
    uint32_t left = switches.read() & known;
    cleared |= found & known & ~left;
    list_sources(masking->masked, sizeof masking->masked, cleared);
    list_sources(masking->locked, sizeof masking->locked, left);
    return true;
}

bool firmware_restore_smis(void)
{
    if (cleared) {
        switches.write(switches.read() | cleared);
        cleared &= ~switches.read();
    }
    return !cleared;
}
