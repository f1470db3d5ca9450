#include "kernel/threads/power_profile.h"

static const struct state_write *write_to(const struct state_in_force *state, uint32_t msr)
{
    for (unsigned i = 0; i < state->count; i++)
        if (state->writes[i]->msr == msr)
            return state->writes[i];
    return NULL;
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

    // Writes are told apart by identity, not by value, so that a control which
    // asks for the state already there is written like any other.
    bool wrote = false;
    for (unsigned i = 0; i < in_force->count; i++) {
        if (!write_to(&wanted, in_force->writes[i]->msr)) {
            msr_write(in_force->writes[i]->msr, in_force->writes[i]->left);
            wrote = true;
        }
    }
    for (unsigned i = 0; i < wanted.count; i++) {
        if (write_to(in_force, wanted.writes[i]->msr) != wanted.writes[i]) {
            msr_write(wanted.writes[i]->msr, wanted.writes[i]->entered);
            wrote = true;
        }
    }
    *in_force = wanted;
    return wrote;
}
