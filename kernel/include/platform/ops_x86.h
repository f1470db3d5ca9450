// The operations of ops.h as x86-64 instructions, for the kernel and for Linux.
#pragma once

#include "platform/machine.h"
#include "platform/ops.h"

// An atomic leaves its result here too, for after_atomics in chain.h. Compilers hand this register
// out last, and if one does, only that tie is lost.
#define ATOMIC_RESULT "r11"

ALWAYS_INLINE uint64_t atomic_result(uint64_t result)
{
    register uint64_t kept __asm__(ATOMIC_RESULT) = result;
    __asm__ volatile("" ::"r"(kept));
    return result;
}

PLATFORM_OP uint64_t word_load(const word_t *word, enum order order)
{
    return __atomic_load_n(&word->value, (int)order);
}

PLATFORM_OP void word_store(word_t *word, uint64_t value, enum order order)
{
    __atomic_store_n(&word->value, value, (int)order);
}

PLATFORM_OP uint64_t word_swap(word_t *word, uint64_t value, enum order order)
{
    return atomic_result(__atomic_exchange_n(&word->value, value, (int)order));
}

PLATFORM_OP uint64_t word_add(word_t *word, uint64_t amount, enum order order)
{
    return atomic_result(__atomic_fetch_add(&word->value, amount, (int)order));
}

PLATFORM_OP uint64_t word_cas(word_t *word, uint64_t expected, uint64_t desired, enum order order)
{
    // A failed exchange is only a load, which cannot release.
    int on_failure = order == RELAXED || order == RELEASE ? __ATOMIC_RELAXED : __ATOMIC_ACQUIRE;
    __atomic_compare_exchange_n(&word->value, &expected, desired, false, (int)order, on_failure);
    return atomic_result(expected);
}

PLATFORM_OP bool word_set_bit(word_t *word, unsigned bit, enum order order)
{
    // GCC makes one LOCK BTS of this form.
    bool was_set = __atomic_fetch_or(&word->value, BIT(bit), (int)order) & BIT(bit);
    return atomic_result(was_set);
}

PLATFORM_OP uint64_t word_load_part(const word_t *word, unsigned at, unsigned bytes,
                                    enum order order)
{
    const void *part = (const char *)word + at;
    if (bytes == 1)
        return __atomic_load_n((const uint8_t *)part, (int)order);
    if (bytes == 2)
        return __atomic_load_n((const uint16_t *)part, (int)order);
    return __atomic_load_n((const uint32_t *)part, (int)order);
}

PLATFORM_OP void word_store_part(word_t *word, unsigned at, unsigned bytes, uint64_t value,
                                 enum order order)
{
    void *part = (char *)word + at;
    if (bytes == 1)
        __atomic_store_n((uint8_t *)part, value, (int)order);
    else if (bytes == 2)
        __atomic_store_n((uint16_t *)part, value, (int)order);
    else
        __atomic_store_n((uint32_t *)part, value, (int)order);
}

PLATFORM_OP uint64_t word_swap_part(word_t *word, unsigned at, unsigned bytes, uint64_t value,
                                    enum order order)
{
    void *part = (char *)word + at;
    if (bytes == 1)
        return atomic_result(__atomic_exchange_n((uint8_t *)part, value, (int)order));
    if (bytes == 2)
        return atomic_result(__atomic_exchange_n((uint16_t *)part, value, (int)order));
    return atomic_result(__atomic_exchange_n((uint32_t *)part, value, (int)order));
}

PLATFORM_OP void word_prefetch_to_write(const word_t *word)
{
    // Intel's cores before Broadwell take it as a NOP.
    __asm__ volatile("prefetchw %0" ::"m"(*word));
}

PLATFORM_OP void memory_fence(void)
{
    // A locked instruction orders as MFENCE does, for less. The slot below
    // the stack pointer is left as it was.
    __asm__ volatile("lock orl $0, -4(%%rsp)" ::: "memory", "cc");
}

PLATFORM_OP uint64_t data_read(const uint64_t *data)
{
    return *(const volatile uint64_t *)data;
}

PLATFORM_OP void data_write(uint64_t *data, uint64_t value)
{
    *(volatile uint64_t *)data = value;
}

PLATFORM_OP uint64_t cpu_tsc(void)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high)::"memory");
    return (uint64_t)high << 32 | low;
}

PLATFORM_OP uint64_t cpu_work(uint64_t chain, uint64_t cycles)
{
    // Adding two registers takes one cycle on every x86-64 core. Adding an
    // immediate would not do: Golden Cove folds such chains when it renames.
    // The loops' own counters run beside the chain and cost nothing.
    uint64_t blocks = cycles / 16, rest = cycles % 16;
    __asm__ volatile("    test %[blocks], %[blocks]\n"
                     "    jz 2f\n"
                     "    .p2align 4\n"
                     "1:  .rept 16\n"
                     "    add %[step], %[chain]\n"
                     "    .endr\n"
                     "    dec %[blocks]\n"
                     "    jnz 1b\n"
                     "2:  test %[rest], %[rest]\n"
                     "    jz 4f\n"
                     "3:  add %[step], %[chain]\n"
                     "    dec %[rest]\n"
                     "    jnz 3b\n"
                     "4:"
                     : [chain] "+&r"(chain), [blocks] "+&r"(blocks), [rest] "+&r"(rest)
                     : [step] "r"(WORK_STEP)
                     : "memory", "cc");
    return chain;
}

ALWAYS_INLINE void cpu_relax(enum relax relax)
{
    if (relax == RELAX_PAUSE)
        __asm__ volatile("pause" ::: "memory");
}

PLATFORM_OP void cpu_spin(const word_t *word, uint64_t seen, enum relax relax)
{
    (void)word, (void)seen;
    cpu_relax(relax);
}

PLATFORM_OP void cpu_spin_until(const word_t *word, uint64_t seen, enum relax relax,
                                uint64_t deadline)
{
    (void)deadline;
    cpu_spin(word, seen, relax);
}

PLATFORM_OP void cpu_delay(uint64_t ticks, enum relax relax)
{
    uint64_t start = __builtin_ia32_rdtsc();
    while (__builtin_ia32_rdtsc() - start < ticks)
        cpu_relax(relax);
}

PLATFORM_OP uint64_t cpu_watch_tsc(uint64_t *latest, uint64_t gap, uint64_t deadline)
{
    uint64_t before, now = *latest;
    do {
        before = now;
        now = cpu_tsc();
    } while (now - before < gap && now < deadline);
    *latest = now;
    return now - before;
}

PLATFORM_OP void cpu_monitor(const word_t *word)
{
    __asm__ volatile("monitor" ::"a"(word), "c"(0), "d"(0) : "memory");
}

PLATFORM_OP void cpu_mwait(uint32_t hint, uint32_t extensions)
{
    __asm__ volatile("mwait" ::"a"(hint), "c"(extensions) : "memory");
}

PLATFORM_OP void cpu_monitorx(const word_t *word)
{
    __asm__ volatile("monitorx" ::"a"(word), "c"(0), "d"(0) : "memory");
}

PLATFORM_OP void cpu_mwaitx(uint32_t hint, uint32_t extensions, uint32_t timeout_ticks)
{
    __asm__ volatile("mwaitx" ::"a"(hint), "c"(extensions), "b"(timeout_ticks) : "memory");
}

PLATFORM_OP void cpu_umonitor(const word_t *word)
{
    __asm__ volatile("umonitor %0" ::"r"(word) : "memory");
}

PLATFORM_OP void cpu_umwait(uint32_t state, uint64_t deadline)
{
    __asm__ volatile("umwait %0" ::"c"(state), "a"((uint32_t)deadline),
                     "d"((uint32_t)(deadline >> 32))
                     : "memory", "cc");
}

PLATFORM_OP void cpu_flush_line(const word_t *word)
{
    __asm__ volatile("mfence; clflush (%0); mfence" ::"r"(word) : "memory");
    // For Bochs alone. A real processor would pay for a page walk in every wait.
    if (machine.emulated)
        __asm__ volatile("invlpg (%0)" ::"r"(word) : "memory");
}
