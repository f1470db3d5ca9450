#include "host/native/model/clocks.h"
#include "host/native/model/energy.h"
#include "host/native/model/msr.h"
#include "host/native/model/part.h"
#include "host/native/model/sleep.h"
#include "host/native/model/timeline.h"

static void residency_enter(struct residency *residency, enum state state)
{
    residency->total_ps[residency->state] += now_ps - residency->since_ps;
    residency->since_ps = now_ps;
    residency->state = state;
}

uint64_t residency_ticks(const struct residency *residency, enum state from, enum state to)
{
    uint64_t ps = 0;
    for (enum state state = from; state <= to; state++)
        ps += residency->total_ps[state] +
              (state == residency->state ? now_ps - residency->since_ps : 0);
    return ticks_from_ps(ps);
}

// The deepest state that MSR_PKG_CST_CONFIG_CONTROL allows the package.
static enum state package_limit(const struct package *package)
{
    static const enum state client[] = {WORKING, C2, C3, C6, C7, C7, C8, C9, C10};
    static const enum state nehalem[] = {WORKING, WORKING, C3, C6, C7, C7, C7, C10};
    static const enum state others[] = {WORKING, C2, C6, C6, C7, C7, C7, C10};
    if (!part_is(INTEL))
        return C10;
    uint64_t limit = msr_effect(package->first, MSR_PKG_CST_CONFIG_CONTROL);
    if (part_is(HASWELL | SKYLAKE))
        return client[MIN(bits(limit, 3, 0), ARRAY_SIZE(client) - 1)];
    return (part_is(NEHALEM) ? nehalem : others)[bits(limit, 2, 0)];
}

static void package_follow(struct package *package)
{
    enum state state = WORKING;
    if (!package->active_cores[false] && !package->active_cores[true]) {
        for (state = C3; !package->cores_in[state];)
            state++;
        state = MIN(state, package_limit(package));
    }
    if (state == package->residency.state)
        return;
    residency_enter(&package->residency, state);
    energy_update_package(package);
}

static void core_enter(struct core *core, enum state state)
{
    struct package *package = core->package;
    enum state old = core->residency.state;
    residency_enter(&core->residency, state);
    energy_update_core(core);
    package->cores_in[old]--;
    package->cores_in[state]++;
    if (old < C3 && state < C3)
        return;
    package->active_cores[core->efficient] += (state < C3) - (old < C3);
    package_follow(package);
    clocks_note_activity(package);
}

void thread_enter(struct thread *thread, enum state state)
{
    if (state == thread->state)
        return;
    if (state >= C1 || thread->state >= C1)
        clocks_count(thread);
    thread->state = state;
    struct core *core = thread->core;
    for (const struct thread *sibling = core->threads; sibling; sibling = sibling->next_in_core)
        state = MIN(state, sibling->state);
    if (state != core->residency.state)
        core_enter(core, state);
}

void states_init(void)
{
    EACH_CORE (core) {
        core->package->cores_in[WORKING]++;
        core->package->active_cores[core->efficient]++;
    }
    EACH_THREAD (thread)
        if (thread != self)
            sleep_idle(thread);
}
