// Each package's temperature follows its power with a lag. At TjMax it throttles.
#include <math.h>

#include "host/native/model/clocks.h"
#include "host/native/model/energy.h"
#include "host/native/model/msr.h"
#include "host/native/model/part.h"
#include "host/native/model/plants.h"
#include "host/native/model/timeline.h"

#define PERIOD_NS 1e7

static void set_throttled(struct package *package, bool throttled)
{
    if (throttled == package->throttled)
        return;
    if (part_is(INTEL))
        intel_log_throttling(package);
    package->throttled = throttled;
    EACH_CORE (core)
        if (core->package == package)
            clocks_update_core(core);
}

static void set_temperature(struct package *package, double celsius)
{
    package->celsius = MIN(celsius, part.tjmax_c);
    set_throttled(package, plants.throttle != THROTTLE_NONE || celsius >= part.tjmax_c);
}

static void warm(void *timer)
{
    double kept = exp(-PERIOD_NS / plants.heat_lag_ns);
    EACH_PACKAGE (package) {
        double joules = package_joules(package);
        double watts = (joules - package->heated_j) / (PERIOD_NS * 1e-9);
        double steady = plants.ambient_c + plants.heat_c_per_w * watts;
        package->heated_j = joules;
        set_temperature(package, steady + (package->celsius - steady) * kept);
    }
    timer_start(timer, ps_from_ns(PERIOD_NS));
}

void heat_init(void)
{
    static struct event timer = {.fire = warm, .owner = &timer};
    EACH_PACKAGE (package) {
        energy_update_package(package);
        set_temperature(package, MAX(plants.start_c, plants.ambient_c));
    }
    timer_start(&timer, ps_from_ns(PERIOD_NS));
}
