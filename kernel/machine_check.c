// The banks are left as they are, so that the firmware can log them after the reset.
#include "kernel/machine_check.h"

#include <stdio.h>

#include "drivers/cpu/processor.h"
#include "platform/cpus.h"
#include "platform/machine.h"
#include "platform/record.h"

#define IA32_MCG_CAP 0x179
#define IA32_MC0_CTL 0x400
#define SMCA_MC0_CTL 0xC0002000 // AMD's Scalable MCA, which has more than 32 banks
#define CPUID_80000007_EBX_SMCA BIT(3)

enum { MCI_STATUS = 1, MCI_ADDR, MCI_MISC }; // from a bank's MCi_CTL
#define STATUS_VAL BIT(63)
#define STATUS_UC BIT(61)
#define STATUS_EN BIT(60)
#define STATUS_MISCV BIT(59)
#define STATUS_ADDRV BIT(58)
#define STATUS_PCC BIT(57)
#define STATUS_S BIT(56)        // Intel's
#define STATUS_DEFERRED BIT(44) // AMD's
#define STATUS_MCACOD 0xEFFF
#define MCACOD_EXTERNAL 3 // another processor's error

#define ERRORS_MAX 16
#define GATHER_US (machine.emulated ? 500000 : 20000)

struct bank_error {
    unsigned cpu, bank;
    uint64_t status, address, misc;
};

static struct bank_error errors[ERRORS_MAX];
static word_t error_count, adding;

// Uncorrected too, but nothing has used the data yet.
static bool is_deferred(uint64_t status)
{
    return processor.vendor == VENDOR_AMD &&
           (status & (STATUS_PCC | STATUS_DEFERRED)) == STATUS_DEFERRED;
}

// Many processors see the banks of their package. Corrected errors may fill only half the room.
static void add(struct bank_error error)
{
    while (word_swap(&adding, true, ACQUIRE))
        cpu_spin(&adding, true, RELAX_PAUSE);
    size_t count = word_load(&error_count, RELAXED);
    bool corrected = !(error.status & STATUS_UC) && !is_deferred(error.status);
    bool wanted = count < (corrected ? ERRORS_MAX / 2 : ERRORS_MAX);
    for (size_t i = 0; i < count; i++)
        wanted &= errors[i].bank != error.bank || errors[i].status != error.status ||
                  errors[i].address != error.address;
    if (wanted) {
        errors[count] = error;
        word_store(&error_count, count + 1, RELEASE);
    }
    word_store(&adding, false, RELEASE);
}

void machine_check_gather(void)
{
    uint64_t capabilities;
    msr_read(IA32_MCG_CAP, &capabilities);
    bool scalable = cpuid(0x80000007, 0).ebx & CPUID_80000007_EBX_SMCA;
    for (unsigned bank = 0; bank < bits(capabilities, 7, 0); bank++) {
        uint32_t first = scalable ? SMCA_MC0_CTL + 16 * bank : IA32_MC0_CTL + 4 * bank;
        struct bank_error error = {.cpu = cpu_index(), .bank = bank};
        if (!msr_read(first + MCI_STATUS, &error.status) || !(error.status & STATUS_VAL))
            continue;
        if (error.status & STATUS_ADDRV)
            msr_read(first + MCI_ADDR, &error.address);
        if (error.status & STATUS_MISCV)
            msr_read(first + MCI_MISC, &error.misc);
        add(error);
    }
    cpu_delay(ticks_from_us(GATHER_US), RELAX_PAUSE);
}

// The highest bit of the error code gives its class. Bit 12 only says that reports are filtered.
static const char *error_class(uint64_t status)
{
    static const char *const by_highest_bit[12] = {[3] = "cache",
                                                   [4] = "TLB",
                                                   [7] = "memory",
                                                   [8] = "cache",
                                                   [9] = "memory",
                                                   [10] = "internal",
                                                   [11] = "bus or interconnect"};
    unsigned code = bits(status, 11, 0);
    const char *name = code ? by_highest_bit[31 - __builtin_clz(code)] : NULL;
    return name ? name : "processor";
}

// Errors arrive in any order. Some are older than this boot, and some only echo another's.
static unsigned weight(uint64_t status)
{
    uint64_t code = status & STATUS_MCACOD;
    const bool gravest_first[] = {status & STATUS_UC && !is_deferred(status),
                                  is_deferred(status),
                                  processor.vendor != VENDOR_AMD && status & STATUS_EN,
                                  status & STATUS_PCC,
                                  processor.vendor == VENDOR_INTEL && status & STATUS_S,
                                  code && code != MCACOD_EXTERNAL};
    unsigned sum = 0;
    for (size_t i = 0; i < ARRAY_SIZE(gravest_first); i++)
        sum = 2 * sum + gravest_first[i];
    return sum;
}

void machine_check_describe(char *text, size_t size)
{
    const struct bank_error *worst = NULL;
    for (size_t i = word_load(&error_count, ACQUIRE); i--;)
        if (!worst || weight(errors[i].status) >= weight(worst->status))
            worst = &errors[i];
    if (!worst) {
        snprintf(text, size, "no bank holds an error; see the firmware's event log");
        return;
    }
    char address[32] = "";
    if (worst->status & STATUS_ADDRV)
        snprintf(address, sizeof address, ", address %#lx", worst->address);
    snprintf(text, size, "%s %s error in bank %u of processor %u, status %#lx%s",
             is_deferred(worst->status)  ? "a deferred"
             : worst->status & STATUS_UC ? "an uncorrected"
                                         : "a corrected",
             error_class(worst->status), worst->bank, worst->cpu, worst->status, address);
}

void machine_check_record(void)
{
    size_t count = word_load(&error_count, ACQUIRE);
    if (!count)
        return;
    record_array("banks");
    for (const struct bank_error *error = errors; error < errors + count; error++) {
        record_object(NULL);
        record_count("cpu", error->cpu);
        record_count("bank", error->bank);
        record_hex("status", error->status);
        if (error->status & STATUS_ADDRV)
            record_hex("address", error->address);
        if (error->status & STATUS_MISCV)
            record_hex("misc", error->misc);
        record_close();
    }
    record_close();
}
