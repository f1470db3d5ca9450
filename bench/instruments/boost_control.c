// Who picks the boosted P-states: the processor, or the point's requests.
#include "bench/instruments/ranks.h"
#include "bench/window.h"
#include "drivers/cpu/amd_boost.h"

static bool prepare(struct window *window)
{
    const char *problem =
        trial_is(window->trial, "boost_control", "manual") ? amd_boost_take() : NULL;
    return !problem || trial_skip(window->trial, "boost_control=manual: %s", problem);
}

static void finish(struct window *window)
{
    (void)window;
    amd_boost_give_back();
}

static const char *const controls[] = {"auto", "manual", NULL};

static const struct param params[] = {
    {"boost_control", &choice_type, "auto",
     "manual: on AMD family 15h, make the boosted P-states ones that can be asked for",
     .choices = controls},
    {0},
};

static const struct instrument boost_control = {
    .rank = RANK_BOOST_CONTROL,
    .params = params,
    .prepare = prepare,
    .finish = finish,
};
REGISTER(instruments, boost_control);
