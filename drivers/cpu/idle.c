#include "drivers/cpu/idle.h"

#include "drivers/cpu/energy_meter.h"
#include "platform/memory.h"

struct idle_reading idle_measure(const struct cstate *state, uint64_t us)
{
    struct idle_reading reading = {.watts = __builtin_nan("")};
    cstate_set_idle(state);
    struct residency start = residency_read();
    struct energy_meter *meter = energy_meter_over(us);
    residency_add_since(&reading.residency, &start);
    if (meter)
        reading.watts = energy_meter_watts(meter, ENERGY_PACKAGE);
    mem_free(meter);
    return reading;
}
