#include "bench/audited_pass.h"

#include "bench/instruments/smi_generator.h"
#include "drivers/cpu/smi.h"
#include "platform/cpus.h"

// One pass runs at a time, and the load's argument is the experiment's.
static struct audit {
    struct window *window;
    load_function *load;
    bool injecting;
    uint64_t smis;
    word_t interrupts;
} audit;

static void run_counting(void *argument, const struct spell *spell)
{
    uint64_t interrupts_before = 0, interrupts = 0;
    bool counted = cpu_interrupts(&interrupts_before);
    uint32_t smis = smi_count();
    if (audit.injecting)
        smi_generator.open(audit.window, cpu_index());
    audit.load(argument, spell);
    if (audit.injecting)
        smi_generator.close(audit.window, cpu_index());
    if (!spell->worker) // one SMI stops every processor
        audit.smis += (uint32_t)(smi_count() - smis);
    if (counted && cpu_interrupts(&interrupts))
        word_add(&audit.interrupts, interrupts - interrupts_before, RELAXED);
}

// A count that the window could not make stays empty.
static void add_disturbances(struct trial *trial, const char *name, uint64_t count, enum flag flag)
{
    double in_window = trial_metric(trial, name);
    if (!count || __builtin_isnan(in_window))
        return;
    trial_set_count(trial, name, (uint64_t)in_window + count);
    trial_flag(trial, flag);
}

bool audited_pass(struct window *window, load_function *load, bool injecting)
{
    struct trial *trial = window->trial;
    audit = (struct audit){.window = window, .load = load, .injecting = injecting};
    if (!window_pass(window, run_counting, trial_number(trial, "duration")))
        return false;
    add_disturbances(trial, "smis", audit.smis, FLAG_SMI);
    add_disturbances(trial, "interrupts", word_load(&audit.interrupts, RELAXED), FLAG_INTERRUPT);
    if (injecting)
        smi_generator.report(window);
    return trial->status == STATUS_OK;
}
