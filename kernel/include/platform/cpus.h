// Running code on processors, and letting the others sleep.
#pragma once

#include "platform/base.h"
#include "platform/ops.h"

// The calling processor's number.
unsigned cpu_index(void);

// The NUMA node of a processor, numbered from 0 without gaps.
unsigned cpu_node(unsigned cpu);

struct job {
    void (*task)(void *argument);
    void *argument;
    const unsigned *cpus; // distinct processors; NULL means all of them
    unsigned cpu_count;
    uint64_t limit_us; // the backstop: far beyond what a good run takes
};

// Runs the task on all of the job's processors at once, and returns when all
// have finished. Only processor 0 calls it, and never from a task. Processors
// outside the job sleep, processor 0 too.
//
// At the limit, or when one task crashes, every unfinished task is abandoned
// where it stands and the result is false. The processors take new jobs.
bool cpus_run(const struct job *job);

// Where the last job left a processor.
struct cpu_stop {
    enum { CPU_FINISHED, CPU_ABANDONED, CPU_CRASHED } how;
    uint64_t position; // the instruction's address in the ELF file; 0 if unknown
    unsigned trap;     // for CPU_CRASHED: the exception vector, or the signal
};

struct cpu_stop cpu_last_stop(unsigned cpu);

// How a processor with nothing to do sleeps.
struct idle_method {
    enum { IDLE_HLT, IDLE_MWAIT, IDLE_PORT } kind;
    uint32_t argument;   // the MWAIT hint, or the port to read
    uint32_t extensions; // MWAIT's ECX
};

// Each processor takes up the method, without extensions, when it next goes to sleep. The first
// is HLT.
void cpus_set_idle(struct idle_method method);

// Sleeps by the idle method until `word` is not `seen`. Whoever changes the
// word must then call cpu_wake for the sleeper.
void cpu_sleep_while(const word_t *word, uint64_t seen);

// As cpu_sleep_while, by a method of the caller's choice. No cpu_wake that
// follows the change is missed, even where the store fails to end an MWAIT.
void cpu_sleep_in(struct idle_method method, const word_t *word, uint64_t seen);

// Sends a wake-up interrupt, which also ends an MWAIT. It is not counted as a
// disturbance.
void cpu_wake(unsigned cpu);

// Sleeps by the idle method for a time. A task may call it too.
void cpu_sleep_us(uint64_t us);

// The interrupts that this processor has taken without barebench asking for
// them. False where they cannot be counted.
bool cpu_interrupts(uint64_t *count);

// Inside a task: interrupts the calling processor every `period_us` until
// called with 0, or until the task ends. The handler runs on the interrupted
// stack, with every register saved and interrupts on again, so it may switch
// to another stack and return much later. Ticks are not counted as disturbances.
void cpu_set_tick(uint64_t period_us, void (*handler)(void));
