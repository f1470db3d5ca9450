// What the kernel keeps for each processor, and how one is set up.
#pragma once

#include "kernel/ranges.h"
#include "platform/cpus.h"

enum { SELECTOR_CODE = 0x08, SELECTOR_DATA = 0x10, SELECTOR_TSS = 0x18 };
enum { SELECTOR_USER_DATA = 0x2B, SELECTOR_USER_CODE = 0x33 }; // for system_call.c

// An NMI can come at any time, and a fault may mean that the stack is full.
enum { IST_NONE, IST_NMI, IST_FAULT };
#define IST_STACK_BYTES UINT64_C(16384)

struct __attribute__((packed)) tss {
    uint32_t reserved;
    uint64_t rsp[3];
    uint64_t ist[8]; // the first is reserved
    uint16_t reserved_too[5];
    uint16_t io_map_base;
};

struct cpu {
    struct cpu *self; // at GS:0
    unsigned index, node;
    uint32_t apic_id;
    struct range stack;
    uint64_t gdt[7];
    struct tss tss;
    uint64_t interrupts; // that barebench did not ask for

    uint64_t unmappings_seen; // paging.c

    // timer.c: deadlines on this processor's TSC; 0 is none.
    uint64_t alarm_tsc, backstop_tsc, tick_tsc, call_tsc;
    uint64_t tick_period_us;
    void (*tick_handler)(void), (*call_handler)(void);
    bool timer_too_short;

    // alert_ipi.c
    void (*alert_handler)(void *argument);
    void *alert_argument;

    // jobs.c
    uint64_t unwind_rsp;
    struct cpu_stop stop;
    word_t nmi_sent;

    // Each has its own line, since MWAIT ends at any store to the line that it watches.
    OWN_LINE word_t has_job;
    OWN_LINE word_t alarms_rung;
    OWN_LINE word_t alerts_taken;
};

// machine.cpu_count of them, once smp_start has run.
extern struct cpu **cpus;

static inline struct cpu *this_cpu(void)
{
    struct cpu *cpu;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(cpu));
    return cpu;
}

// Gives the calling processor its descriptor tables and vector state. cpu->tss.ist must be set.
void cpu_setup(struct cpu *cpu);

// Puts the floating-point and vector units as the ABI has them between calls.
void cpu_reset_vector_state(void);

// From a trap handler: calls a function that may use the whole of the vector registers.
void cpu_call_saving_vectors(void (*function)(void));
