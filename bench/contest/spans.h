// The profile of a crew's waiting and holding. Its loop marks them with
// span_begin and span_end on crew_waiting and crew_holding.
#pragma once

#include "bench/contest/crew.h"
#include "bench/instruments/counters.h"

// For `applies`: the point has profile=on.
bool spans_wanted(const struct trial *trial, const struct param *param);

// clang-format off
#define SPAN_PARAMS(help) \
    {"profile", &choice_type, "off", help, .choices = off_and_on, .scenario = true}, \
    {"profile_event", &event_type, "none", "A performance event to count while waiting and holding", \
     .choice_at = pmu_event_name, .applies = spans_wanted}

#define SPAN_METRICS \
    {"hold_mhz", METRIC_REAL, "MHz", "Effective frequency while holding"}, \
    {"wait_ns", METRIC_REAL, "ns", "Mean time spent waiting, for each operation of a thread"}, \
    {"hold_ns", METRIC_REAL, "ns", "Mean time spent holding, for each operation of a thread"}, \
    {"wait_events", METRIC_REAL, "", "Mean count of profile_event while waiting, likewise"}, \
    {"hold_events", METRIC_REAL, "", "Mean count of profile_event while holding, likewise"}
// clang-format on

// With profile=on, runs `loop` in a pass of its own and sets those metrics and wait_mhz.
void spans_profile(struct crew *crew, crew_loop *loop);

// For struct experiment.
uint64_t spans_expected_us(const struct trial *trial);
