// smm=mask: the chipset's SMI sources are off while a point runs.
#include "bench/instruments/ranks.h"
#include "bench/window.h"
#include "platform/firmware.h"
#include "platform/machine.h"
#include "platform/record.h"

static const char *const modes[] = {"leave", "mask", NULL};

static const struct param params[] = {
    {.name = "smm",
     .type = &choice_type,
     .fallback = "leave",
     .help = "mask: switch the chipset's SMI sources off for the point; SMM may run the fans",
     .choices = modes},
    {0},
};

static const struct metric metrics[] = {
    {"smm_masked", METRIC_TEXT, "", "the SMI sources that smm=mask switched off"},
    {"smm_locked", METRIC_TEXT, "", "the SMI sources that stayed on in spite of smm=mask"},
    {0},
};

static bool prepare(struct window *window)
{
    struct trial *trial = window->trial;
    if (!trial_is(trial, "smm", "mask"))
        return true;
    struct smi_masking masking;
    if (!firmware_mask_smis(&masking))
        return trial_skip(trial, "smm=mask: %s",
                          machine.privileged && !machine.modelled
                              ? "this chipset has no SMI switches that barebench knows"
                              : "this platform has no chipset to control");
    if (masking.locked[0] && !masking.masked[0])
        return trial_skip(trial,
                          "smm=mask: the firmware has locked every SMI source that is on: %s",
                          masking.locked);
    trial_set_text(trial, "smm_masked", "%s", masking.masked[0] ? masking.masked : "none");
    trial_set_text(trial, "smm_locked", "%s", masking.locked[0] ? masking.locked : "none");
    return true;
}

static void finish(struct window *window)
{
    if (trial_is(window->trial, "smm", "mask") && !firmware_restore_smis())
        trial_fail(window->trial, "smm=mask: an SMI source could not be switched on again");
}

// After the controls, which may wait for the machine to cool: that needs its fans.
static const struct instrument smm = {.rank = RANK_STATE + 1,
                                      .params = params,
                                      .metrics = metrics,
                                      .prepare = prepare,
                                      .finish = finish};
REGISTER(instruments, smm);
