// The testing kernel's `probe` command, which exercises the platform interface from inside and
// replies with what it saw. tests/kernel/test_platform.py judges that.
#include <string.h>

#include "bench/language/command.h"
#include "drivers/board/apic.h"
#include "drivers/cpu/cstate.h"
#include "drivers/cpu/processor.h"
#include "platform/cpus.h"
#include "platform/machine.h"
#include "platform/memory.h"
#include "platform/overflow.h"
#include "platform/record.h"

#define AMPLE_US 100000000
#define STACK_BYTES 65536
#define STRAY_VECTOR 0x77

static word_t signal;

static bool run_on(unsigned cpu, void (*task)(void *), void *argument)
{
    return cpus_run(&(struct job){task, argument, &cpu, 1, AMPLE_US});
}

static void record_stop(const char *key, unsigned cpu)
{
    if (cpu_last_stop(cpu).how == CPU_CRASHED)
        record_count(key, cpu_last_stop(cpu).trap);
    else
        record_null(key);
}

static void write_to(void *address)
{
    *(volatile char *)address = 1;
}

static void overflow(void *unused)
{
    (void)unused;
    __asm__ volatile("1: call 1b");
}

static void probe_faults(void)
{
    unsigned last = machine.cpu_count - 1;
    run_on(last, write_to, NULL);
    record_stop("null", last);
    run_on(last, overflow, NULL);
    record_stop("overflow", last);
    run_on(0, overflow, NULL);
    record_stop("overflow_on_first", 0);

    char *stack = stack_alloc_on(ANY_NODE, STACK_BYTES);
    run_on(last, write_to, stack);
    record_stop("stack", last);
    run_on(last, write_to, stack - 1);
    record_stop("below_stack", last);
    stack_free(stack, STACK_BYTES);
    run_on(last, write_to, stack);
    record_stop("freed_stack", last);

    uint64_t value;
    record_bool("unknown_msr_read", msr_read(0x777, &value));
    record_bool("unknown_msr_written", msr_write(0x777, 1));
}

static void probe_memory(void)
{
    record_array("addresses");
    for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++) {
        void *block = mem_alloc_on(cpu_node(cpu), BIT(20));
        record_count(NULL, (uint64_t)block);
        mem_free(block);
    }
    record_close();
    record_bool("too_much", mem_alloc(BIT(45)) || mem_alloc(SIZE_MAX));

    // The heap takes the first fit, so a stack that is not given back moves the next block.
    stack_free(stack_alloc_on(ANY_NODE, BIT(22)), BIT(22)); // its page tables stay
    void *before = mem_alloc(BIT(22));
    mem_free(before);
    stack_free(stack_alloc_on(ANY_NODE, BIT(22)), BIT(22));
    void *after = mem_alloc(BIT(22));
    record_count("moved_by_stack", (uint64_t)after - (uint64_t)before);
    mem_free(after);
}

static void count_tick(void)
{
    if (cpuid(1, 0).ecx & BIT(28))
        __asm__ volatile("vzeroall");
    else
        __asm__ volatile("xorps %%xmm7, %%xmm7" ::: "xmm7");
    word_add(&signal, 1, RELAXED);
}

// Keeps a pattern in the widest register there is, while ticks that clear it come and go.
static void hold_vector(void *argument)
{
    char pattern[64], kept[64] = {0};
    memset(pattern, 0x5A, sizeof pattern);
    word_store(&signal, 0, RELAXED);
    cpu_set_tick(5000, count_tick);
#define HOLD(move, vector) \
    __asm__ volatile(move " %1, %%" vector "; 1: cmpq $5, %2; jb 1b; " move " %%" vector ", %0" \
                     : "+m"(kept) \
                     : "m"(pattern), "m"(signal) \
                     : "xmm7", "cc")
    if (cpuid(7, 0).ebx & BIT(16))
        HOLD("vmovdqu64", "zmm7");
    else if (cpuid(1, 0).ecx & BIT(28))
        HOLD("vmovdqu", "ymm7");
    else
        HOLD("movdqu", "xmm7");
    size_t *bytes = argument;
    while (*bytes < sizeof kept && kept[*bytes] == pattern[*bytes])
        ++*bytes;
}

static void count_interrupts(void *argument)
{
    uint64_t *counts = argument, before, after;
    cpu_interrupts(&before);
    cpu_wake(cpu_index());
    cpu_sleep_us(200000); // longer than the PIT's period, had the BIOS's tick been left on
    cpu_interrupts(&after);
    counts[0] = after - before;

    apic_send(apic_id(), STRAY_VECTOR);
    cpu_sleep_us(1000);
    apic_send(apic_id(), IPI_NMI);
    cpu_sleep_us(1000);
    cpu_interrupts(&before);
    counts[1] = before - after;
}

static void probe_interrupts(void)
{
    size_t vector_bytes = 0;
    run_on(machine.cpu_count - 1, hold_vector, &vector_bytes);
    record_count("vector_bytes_kept", vector_bytes);
    uint64_t ticks = word_load(&signal, RELAXED), counts[2];
    run_on(0, count_interrupts, counts);
    record_count("when_quiet", counts[0]);
    record_count("after_two_strays", counts[1]);
    record_count("ticks_after_task", word_load(&signal, RELAXED) - ticks);
}

// Each processor in turn waits for the one before it.
static void pass_token(void *unused)
{
    (void)unused;
    unsigned cpu = cpu_index();
    for (uint64_t seen; (seen = word_load(&signal, ACQUIRE)) != cpu;)
        cpu_sleep_while(&signal, seen);
    cpu_sleep_us(1000);
    word_store(&signal, cpu + 1, RELEASE);
    cpu_wake((cpu + 1) % machine.cpu_count);
}

static void probe_idle(void)
{
    const struct idle_method methods[] = {{IDLE_MWAIT, 0}, {IDLE_PORT, 0x80}, {IDLE_HLT, 0}};
    record_array("tokens");
    for (size_t index = 0; index < ARRAY_SIZE(methods); index++) {
        cpus_set_idle(methods[index]);
        word_store(&signal, 0, RELAXED);
        cpus_run(&(struct job){.task = pass_token, .limit_us = AMPLE_US});
        record_count(NULL, word_load(&signal, RELAXED));
    }
    record_close();

    uint64_t start = cpu_tsc();
    cpu_sleep_us(100000);
    record_real("slept_s", seconds_from_ticks(cpu_tsc() - start));
}

// From now on no IPI follows the store that should end an MWAIT, as on most hardware.
static void probe_stores(void)
{
    sleep_features.store_may_not_wake = false;
}

static void note_overflow(void)
{
    word_add(&signal, 1, RELAXED);
}

// No emulator counts events, so the processor sends itself the overflow's vector.
static void probe_overflow(void)
{
    uint64_t before, after;
    word_store(&signal, 0, RELAXED);
    cpu_interrupts(&before);
    for (uint64_t round = 0; round < 3; round++) {
        cpu_await_overflow(note_overflow);
        apic_send(apic_id(), VECTOR_OVERFLOW);
        cpu_sleep_while(&signal, round);
    }
    cpu_interrupts(&after);
    record_count("handled", word_load(&signal, RELAXED));
    record_count("unasked", after - before);
}

static bool probe(struct call *call)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } probes[] = {
        {"faults", probe_faults},     {"memory", probe_memory}, {"interrupts", probe_interrupts},
        {"overflow", probe_overflow}, {"idle", probe_idle},     {"stores", probe_stores}};
    for (size_t index = 0; call->count == 1 && index < ARRAY_SIZE(probes); index++) {
        if (!strcmp(call->arguments[0].text, probes[index].name)) {
            record_begin("reply");
            record_text("command", probes[index].name);
            probes[index].run();
            record_end();
            return true;
        }
    }
    return refuse(&call->problem, "no such probe");
}

static const struct command probe_command = {
    .name = "probe",
    .usage = "faults|memory|interrupts|overflow|idle|stores",
    .help = "For the tests: exercises the kernel",
    .run = probe,
};

REGISTER(commands, probe_command);
