// The operations that a measured loop is made of. On a processor each is an
// inline instruction (ops_x86.h). A virtual platform implements them as
// functions, which lets it keep time and switch between processors.
#pragma once

#include "platform/base.h"

#ifdef PLATFORM_VIRTUAL
#define PLATFORM_OP extern
#else
#define PLATFORM_OP ALWAYS_INLINE
#endif

// A word that threads synchronise through. Pointers are stored as integers.
typedef struct {
    uint64_t value;
} word_t;

enum order {
    RELAXED = __ATOMIC_RELAXED,
    ACQUIRE = __ATOMIC_ACQUIRE,
    RELEASE = __ATOMIC_RELEASE,
    ACQ_REL = __ATOMIC_ACQ_REL,
    SEQ_CST = __ATOMIC_SEQ_CST,
};

PLATFORM_OP uint64_t word_load(const word_t *word, enum order order);
PLATFORM_OP void word_store(word_t *word, uint64_t value, enum order order);
// These three return the value that the word had.
PLATFORM_OP uint64_t word_swap(word_t *word, uint64_t value, enum order order);
PLATFORM_OP uint64_t word_add(word_t *word, uint64_t amount, enum order order);
PLATFORM_OP uint64_t word_cas(word_t *word, uint64_t expected, uint64_t desired, enum order order);
// Returns whether the bit was set already.
PLATFORM_OP bool word_set_bit(word_t *word, unsigned bit, enum order order);
// These three touch only 1, 2 or 4 bytes of the word, from byte `at`, a multiple of that size.
PLATFORM_OP uint64_t word_load_part(const word_t *word, unsigned at, unsigned bytes,
                                    enum order order);
PLATFORM_OP void word_store_part(word_t *word, unsigned at, unsigned bytes, uint64_t value,
                                 enum order order);
PLATFORM_OP uint64_t word_swap_part(word_t *word, unsigned at, unsigned bytes, uint64_t value,
                                    enum order order);
// Asks for the word's line, without waiting for it.
PLATFORM_OP void word_prefetch_to_write(const word_t *word);
// Orders earlier stores before later loads.
PLATFORM_OP void memory_fence(void);

// Data that a lock protects: plain accesses, so that a race detector sees them.
PLATFORM_OP uint64_t data_read(const uint64_t *data);
PLATFORM_OP void data_write(uint64_t *data, uint64_t value);

// Each addition of this changes about half the bits of a sum, and so draws power as real data does.
#define WORK_STEP UINT64_C(0x9E3779B97F4A7C15)

// The time-stamp counter, read after earlier instructions and before later ones.
PLATFORM_OP uint64_t cpu_tsc(void);

// The unit of work: `cycles` dependent one-cycle additions of WORK_STEP. Passing the
// result as the next call's `chain` keeps the processor from overlapping them.
PLATFORM_OP uint64_t cpu_work(uint64_t chain, uint64_t cycles);

// What a busy processor does between two looks at a word.
enum relax { RELAX_NONE, RELAX_PAUSE };

// One turn of a loop that waits for `word` to leave the value `seen`. The
// caller looks again afterwards. A virtual platform blocks here until a store.
PLATFORM_OP void cpu_spin(const word_t *word, uint64_t seen, enum relax relax);

// As cpu_spin, but a virtual platform also returns once the TSC reaches `deadline`.
PLATFORM_OP void cpu_spin_until(const word_t *word, uint64_t seen, enum relax relax,
                                uint64_t deadline);

// Stays busy for `ticks` of the TSC, touching no memory.
PLATFORM_OP void cpu_delay(uint64_t ticks, enum relax relax);

// Reads the TSC over and over, until a reading is at least `gap` ticks after the
// one before or has reached `deadline`. Returns the distance between those two.
// *latest is the reading to start from, and becomes the last one made.
PLATFORM_OP uint64_t cpu_watch_tsc(uint64_t *latest, uint64_t gap, uint64_t deadline);

// The monitor instructions, operands as in the manuals. They fault where CPUID
// does not list them; MONITOR and MWAIT also need machine.privileged.
PLATFORM_OP void cpu_monitor(const word_t *word);
PLATFORM_OP void cpu_mwait(uint32_t hint, uint32_t extensions);
PLATFORM_OP void cpu_monitorx(const word_t *word);
PLATFORM_OP void cpu_mwaitx(uint32_t hint, uint32_t extensions, uint32_t timeout_ticks);
PLATFORM_OP void cpu_umonitor(const word_t *word);
PLATFORM_OP void cpu_umwait(uint32_t state, uint64_t deadline);
// For where MONITOR needs it: CLFLUSH between two MFENCEs and, in an emulator,
// INVLPG. Needs machine.privileged.
PLATFORM_OP void cpu_flush_line(const word_t *word);

// These two touch only the word's lowest byte.
ALWAYS_INLINE void word_store_byte(word_t *word, uint8_t value, enum order order)
{
    word_store_part(word, 0, 1, value, order);
}

ALWAYS_INLINE uint8_t word_swap_byte(word_t *word, uint8_t value, enum order order)
{
    return (uint8_t)word_swap_part(word, 0, 1, value, order);
}

#ifndef PLATFORM_VIRTUAL
#include "platform/ops_x86.h"
#endif
