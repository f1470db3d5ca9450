// A dump of CPUID leaves and MSRs, as read from its text.
#pragma once

#include "platform/registers.h"

#pragma GCC visibility push(hidden)

struct dumped_leaf {
    uint32_t leaf, subleaf;
    struct cpuid value;
};

struct dumped_msr {
    uint32_t index;
    bool faults;
    uint64_t value;
};

struct dumped_cpu {
    unsigned line; // where its section starts
    struct dumped_leaf *leaves;
    struct dumped_msr *msrs;
    unsigned leaf_count, msr_count;
    const struct dumped_cpu *like; // has the leaves that this one does not list
};

struct dump {
    const char *path;
    struct dumped_cpu *cpus;
    unsigned cpu_count;
};

extern struct dump dump;

// Also sets the plants that the file holds. Rejects a malformed file.
void dump_read(const char *path);

// NULL where the dump does not list it.
const struct cpuid *dump_leaf(const struct dumped_cpu *cpu, uint32_t leaf, uint32_t subleaf);
const struct dumped_msr *dump_msr(const struct dumped_cpu *cpu, uint32_t index);

#pragma GCC visibility pop
