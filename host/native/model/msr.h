// MSRs. Each one that does something has a rule. One without a rule can be
// read if the dump has it, and never written.
#pragma once

#include "host/native/model/model.h"

#pragma GCC visibility push(hidden)

enum {
    MSR_FSB_FREQ = 0xCD,
    MSR_PLATFORM_INFO = 0xCE,
    MSR_UMWAIT_CONTROL = 0xE1,
    MSR_PKG_CST_CONFIG_CONTROL = 0xE2,
    MSR_MISC_ENABLE = 0x1A0,
    MSR_TEMPERATURE_TARGET = 0x1A2,
    MSR_POWER_CTL = 0x1FC,
};

#define MSR_AMD_HWCR 0xC0010015U
#define MSR_AMD_PSTATE_LIMIT 0xC0010061U
#define MSR_AMD_PSTATE_DEF 0xC0010064U
#define MSR_AMD_CSTATE_BASE 0xC0010073U
#define AMD_PSTATES 8

#define MISC_ENABLE_TURBO_DISABLE BIT(38)
#define HWCR_MWAIT_DISABLE BIT(9)

// Bits high..low, set.
#define FIELD_MASK(high, low) ((UINT64_MAX >> (63 - (high) + (low))) << (low))

// A feature bit of CPUID. Leaf 0 stands for no condition.
struct feature {
    uint32_t leaf;
    enum { EAX, EBX, ECX, EDX } in;
    unsigned bit;
};

struct msr_rule {
    uint32_t index;
    // Where the dump omits it: who has it, and its first value.
    unsigned families;
    struct feature needs;
    uint64_t initial;
    uint64_t (*initial_for)(const struct thread *thread);

    enum { PER_THREAD, PER_CORE, PER_PACKAGE } scope;
    // Setting any other bit faults. With none, every write does.
    uint64_t writable;
    // False while an access faults.
    bool (*reachable)(const struct thread *thread);
    // May amend the value. False makes the write fault.
    bool (*accept)(const struct thread *thread, uint64_t old, uint64_t *value);
    // Called after a write, for each thread that shares the register.
    void (*changed)(struct thread *thread);
    // What a read shows, given what is stored.
    uint64_t (*show)(struct thread *thread, uint64_t stored);
    // For a counter: how far it has come since the start.
    uint64_t (*count)(struct thread *thread);
    // It has 32 bits, is slow to read, and stands still if it was dumped as 0.
    bool energy;
};

// Each ends with index 0.
extern const struct msr_rule common_msrs[], intel_clock_msrs[], intel_sleep_msrs[],
    intel_energy_msrs[], amd_msrs[];

void msrs_init(void);

// The value in the dump, or planted over it.
uint64_t msr_dumped_or(const struct thread *thread, uint32_t index, uint64_t fallback);

// The value that the hardware acts on. The register must have a rule.
uint64_t msr_effect(const struct thread *thread, uint32_t index);

// The hardware's own write, to a register that has a rule.
void msr_store(const struct thread *thread, uint32_t index, uint64_t value);

bool has_feature(const struct thread *thread, struct feature feature);

// For a rule whose bits cannot be cleared once they are set.
bool accept_until_reset(const struct thread *thread, uint64_t old, uint64_t *value);

// Sets the sticky logs, if the package is throttled.
void intel_log_throttling(struct package *package);

#pragma GCC visibility pop
