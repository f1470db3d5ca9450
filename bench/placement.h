// How many threads there are, and on which processors.
#pragma once

#include "bench/trial.h"

#define THREADS_MAX 10000

extern const struct param_type placement_type, threads_type;

// For an experiment's array of parameters.
#define PLACEMENT_PARAMS \
    {"placement", \
     &placement_type, \
     "compact", \
     "The order in which processors get threads: a choice, or cpus(0, 2, 4-7)", \
     .choice_at = placement_name, \
     .scenario = true}, \
    { \
        "threads", &threads_type, "max", \
            "How many threads: 4, 2..8, 1..max or 2*max; max is all the placement's processors", \
            .scenario = true \
    }

const char *placement_name(size_t index);

// How many processors the placement has here.
unsigned placement_size(const struct trial *trial);

// The processors of the first `threads` places, or of all the places if there
// are fewer. Skips the trial if the placement does not suit the machine.
bool placement_fill(struct trial *trial, const unsigned **cpus, unsigned *count);

// The same, but it skips the trial unless each thread gets its own processor.
bool placement_choose(struct trial *trial, const unsigned **cpus, unsigned *count);
