#include "kernel/threads/power_profile.h"

static const struct state_write *write_to(const struct state_in_force *state, uint32_t msr)
{
    for (unsigned i = 0; i < state->count; i++)
        if (state->writes[i]->msr == msr)
            return state->writes[i];
    return NULL;
}

// Either may be NULL, for the state of the run. True if it wrote.
static bool move(const struct state_write *from, const struct state_write *to)
{
    const struct state_write *either = to ? to : from;
    uint64_t now = from ? from->entered : either->left, wanted = to ? to->entered : either->left;
    bool optional = (!from || from->only_if_changed) && (!to || to->only_if_changed);
    if (from == to || (optional && now == wanted))
        return false;
    msr_write(either->msr, wanted);
    return true;
}

bool power_profile_apply(const struct power_profile *profile, unsigned cpu,
                         struct state_in_force *in_force)
{
    struct state_in_force wanted = {0};
    for (unsigned layer = 0; layer < STATE_LAYERS; layer++) {
        const struct state_switch *change =
            profile->layers[layer] ? profile->layers[layer][cpu] : NULL;
        for (unsigned i = 0; change && i < change->count; i++)
            if (!write_to(&wanted, change->writes[i].msr))
                wanted.writes[wanted.count++] = &change->writes[i];
    }

    bool wrote = false;
    for (unsigned i = 0; i < in_force->count; i++)
        if (!write_to(&wanted, in_force->writes[i]->msr))
            wrote |= move(in_force->writes[i], NULL);
    for (unsigned i = 0; i < wanted.count; i++)
        wrote |= move(write_to(in_force, wanted.writes[i]->msr), wanted.writes[i]);
    *in_force = wanted;
    return wrote;
}
