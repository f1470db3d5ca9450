#include "drivers/cpu/residency.h"

#include "drivers/cpu/processor.h"
#include "drivers/cpu/quirks.h"
#include "drivers/cpu/visit.h"
#include "platform/machine.h"

static const struct {
    const char *name;
    uint32_t msr;
} counters[RESIDENT_STATES] = {
    [CORE_C3] = {"C3", 0x3FC},      [CORE_C6] = {"C6", 0x3FD},    [CORE_C7] = {"C7", 0x3FE},
    [PACKAGE_C2] = {"C2", 0x60D},   [PACKAGE_C3] = {"C3", 0x3F8}, [PACKAGE_C6] = {"C6", 0x3F9},
    [PACKAGE_C7] = {"C7", 0x3FA},   [PACKAGE_C8] = {"C8", 0x630}, [PACKAGE_C9] = {"C9", 0x631},
    [PACKAGE_C10] = {"C10", 0x632},
};

static uint32_t msrs[RESIDENT_STATES]; // 0 where there is no counter

void residency_discover(void)
{
    if (msrs_barred() || machine.emulated || processor.vendor != VENDOR_INTEL ||
        has_quirk(QUIRK_BEFORE_NEHALEM))
        return;
    uint64_t value = 0;
    for (unsigned state = 0; state < RESIDENT_STATES; state++)
        if (msr_read(counters[state].msr, &value))
            msrs[state] = counters[state].msr;
    if (has_quirk(QUIRK_SILVERMONT)) { // it counts package C6 where others count C7
        msrs[PACKAGE_C6] = msrs[PACKAGE_C7];
        msrs[PACKAGE_C7] = 0;
    }
}

const char *residency_name(enum resident_state state)
{
    return counters[state].name;
}

bool residency_counted(enum resident_state first, enum resident_state last)
{
    for (unsigned state = first; state <= last; state++)
        if (msrs[state])
            return true;
    return false;
}

struct residency residency_read(void)
{
    struct residency now = {.tsc = cpu_tsc()};
    for (unsigned state = 0; state < RESIDENT_STATES; state++)
        if (msrs[state])
            now.ticks[state] = msr_or_zero(msrs[state]);
    return now;
}

void residency_add_since(struct residency *sum, const struct residency *start)
{
    struct residency now = residency_read();
    sum->tsc += now.tsc - start->tsc;
    for (unsigned state = 0; state < RESIDENT_STATES; state++)
        sum->ticks[state] += now.ticks[state] - start->ticks[state];
}

double residency_share(const struct residency *elapsed, enum resident_state first,
                       enum resident_state last)
{
    if (!elapsed->tsc || !residency_counted(first, last))
        return __builtin_nan("");
    uint64_t ticks = 0;
    for (unsigned state = first; state <= last; state++)
        ticks += elapsed->ticks[state];
    return (double)ticks / (double)elapsed->tsc;
}

double residency_share_of(const struct residency *elapsed, const struct cstate *state)
{
    // Beyond C6 a core itself goes no deeper on servers and E-cores, so C6 will do.
    bool c3 = state->method.kind == IDLE_PORT || state->method.argument < 0x20;
    return residency_share(elapsed, c3 ? CORE_C3 : CORE_C6, CORE_C7);
}
