// An experiment is one file in bench/experiments/ that ends with
// REGISTER(experiments, its_declaration). Everything that the host knows of it
// comes from that declaration.
#pragma once

#include "bench/param.h"

enum metric_kind {
    METRIC_REAL,
    METRIC_COUNT,
    METRIC_TEXT,
    METRIC_SERIES,    // counts, one for each thread, processor or sample
    METRIC_HISTOGRAM, // pairs: a bucket's lower bound, then its count
    METRIC_MATRIX,    // n labels, then n rows of n counts; 0 is not measured
};

// Arrays of these end with an entry that has no name.
struct metric {
    const char *name;
    enum metric_kind kind;
    const char *unit;
    const char *help;
};

struct experiment {
    const char *name;
    const char *help;
    const char *needs; // hardware without which every point is skipped; NULL for none
    const struct param *params;
    // Parameters beyond those, gathered at run time; NULL past the last. Optional.
    const struct param *(*more_params)(size_t index);
    const struct metric *metrics;
    // Set if it measures through bench/window.h. It then also has the
    // parameters and metrics of the window and of every instrument.
    bool windowed;
    // Set if SMIs and interrupts are what it measures, so that they spoil no repeat.
    bool about_disturbances;
    // Shared parameters that are given elsewhere, and that this one exists to compare: here
    // they are settings, and so lines in one chart. Ends with NULL. Optional.
    const char *const *compares;
    const char *chart_x;              // the parameter that default charts run over
    const char *const *chart_metrics; // what they show, the headline first; ends with NULL
    // How long a repeat usually takes, beside any window. Optional.
    uint64_t (*expected_us)(const struct trial *trial);
    // What it can take beyond a few times that, when all goes as slowly as it may. Optional.
    uint64_t (*longest_us)(const struct trial *trial);
    void (*run)(struct trial *trial);
};

DECLARE_LIST(struct experiment, experiments);

// An experiment's own parameters and metrics, then the shared ones. NULL past the last.
const struct param *experiment_param(const struct experiment *experiment, size_t index);
const struct metric *experiment_metric(const struct experiment *experiment, size_t index);
