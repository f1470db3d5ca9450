// The order of the instruments. The machine cools down in its idle state before
// any other is set. The meters whose edges matter most lie innermost.
#pragma once

enum {
    RANK_BOOST_CONTROL = 1, // it can change the TSC's rate, which all others use
    RANK_SLEEP = 10,
    RANK_HEAT = 20,
    RANK_STATE = 30,
    RANK_DISTURBANCES = 40,
    RANK_ENERGY = 50,
    RANK_CLOCK = 60,
};
