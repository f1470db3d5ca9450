#include "host/native/acpi/platform.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "drivers/cpu/processor.h"
#include "host/native/acpi/folder.h"
#include "platform/cpus.h"
#include "platform/machine.h"
#include "platform/memory.h"
#include "platform/physical.h"
#include "platform/record.h"

struct machine machine = {.platform = "tables", .cpu_count = 1};

static char warnings[64][320];
static unsigned warning_count;

void panic(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    _exit(1);
}

void record_warning(const char *format, ...)
{
    if (warning_count == ARRAY_SIZE(warnings))
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(warnings[warning_count++], sizeof warnings[0], format, args);
    va_end(args);
}

const char *platform_warning(unsigned index)
{
    return index < warning_count ? warnings[index] : NULL;
}

void *mem_alloc_on(unsigned node, size_t bytes)
{
    (void)node;
    return calloc(1, bytes);
}

void mem_free(void *memory)
{
    free(memory);
}

void *physical_map(uint64_t address, size_t bytes)
{
    static uint64_t nothing;
    void *table = folder_memory(address, bytes);
    nothing = 0;
    return table ? table : bytes <= sizeof nothing ? &nothing : NULL;
}

bool physical_is_ours(uint64_t address, size_t bytes)
{
    (void)address, (void)bytes;
    return false;
}

uint32_t port_read(uint16_t port, unsigned bytes)
{
    (void)port, (void)bytes;
    return 0;
}

void port_write(uint16_t port, unsigned bytes, uint32_t value)
{
    (void)port, (void)bytes, (void)value;
}

uint32_t pci_read(struct pci_address address, unsigned offset, unsigned bytes)
{
    (void)address, (void)offset, (void)bytes;
    return 0;
}

void pci_write(struct pci_address address, unsigned offset, unsigned bytes, uint32_t value)
{
    (void)address, (void)offset, (void)bytes, (void)value;
}

struct cpuid cpuid(uint32_t leaf, uint32_t subleaf)
{
    (void)leaf, (void)subleaf;
    return (struct cpuid){0};
}

static const int stopping_signals[] = {SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
static sigjmp_buf backstop;
static struct cpu_stop last_stop;

static void stop_job(int signal)
{
    last_stop = (struct cpu_stop){signal == SIGALRM ? CPU_ABANDONED : CPU_CRASHED, 0, signal};
    siglongjmp(backstop, 1);
}

static void handle_signals(void (*handler)(int signal))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < ARRAY_SIZE(stopping_signals); i++)
        sigaction(stopping_signals[i], &action, NULL);
}

bool cpus_run(const struct job *job)
{
    last_stop.how = CPU_FINISHED;
    if (!sigsetjmp(backstop, 1)) {
        handle_signals(stop_job);
        alarm(job->limit_us / 1000000 + 1);
        job->task(job->argument);
    }
    alarm(0);
    handle_signals(SIG_DFL);
    return last_stop.how == CPU_FINISHED;
}

struct cpu_stop cpu_last_stop(unsigned cpu)
{
    (void)cpu;
    return last_stop;
}

static double now_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void platform_start(void)
{
    static char signal_stack[65536];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);

    // The clock only bounds AML, so a rough rate will do.
    double start_s = now_s();
    uint64_t start = cpu_tsc();
    usleep(10000);
    machine.tsc_hz = (uint64_t)((double)(cpu_tsc() - start) / (now_s() - start_s));
}
