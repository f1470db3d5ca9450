// The break-even formula against the two results of the TURBO paper, in ticks of its 4 GHz TSC.
#include "bench/boost/break_even.h"
#include "tests/unit/check.h"

#define TICKS_PER_US 4000.0

static double predicted_us(double rest_mhz, double boost_mhz, double up, double up_done,
                           double down)
{
    struct boost_costs costs = {.base_mhz = 3100,
                                .rest_mhz = rest_mhz,
                                .boost_mhz = boost_mhz,
                                .ramp_us = (up_done - up) / TICKS_PER_US};
    return break_even_us(&costs, (up + down) / TICKS_PER_US);
}

int main(void)
{
    CHECK(__builtin_fabs(predicted_us(1400, 4000, 1884, 226988, 23203) * TICKS_PER_US - 436648) <
          1);
    CHECK(__builtin_fabs(predicted_us(3100, 3400, 974, 94642, 24574) - 84) < 0.5);
    CHECK(__builtin_isnan(predicted_us(1400, 3100, 1884, 226988, 23203)));
    return 0;
}
