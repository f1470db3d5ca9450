// The functions of platform/machine.h.
#include "platform/machine.h"

#include <string.h>

#include "drivers/acpi/acpi.h"
#include "drivers/board/timers.h"
#include "drivers/board/x86.h"
#include "kernel/idle.h"
#include "platform/ops.h"
#include "platform/random.h"
#include "platform/registers.h"

#define CPUID_1_ECX_RDRAND BIT(30)

enum { RST_CNT = 0xCF9, SYS_RST = 0x02, RST_CPU = 0x04 };
enum { KEYBOARD_COMMAND = 0x64, KEYBOARD_PULSE_RESET = 0xFE };
enum { QEMU_PM1_CNT = 0x604, SLP_EN = 0x2000, BOCHS_SHUTDOWN = 0x8900 };

#define TAKE_EFFECT_US 500000
#define RELAY_US 1000000 // for a management controller to pass on the last records

struct machine machine;

// An emulator's TSC and RDRAND may be the same at every boot, and a board may lack the clock.
uint64_t machine_entropy(void)
{
    uint64_t random = 0;
    if (cpu_cpuid(1, 0).ecx & CPUID_1_ECX_RDRAND)
        __asm__ volatile("rdrand %0" : "=r"(random)::"cc");
    return random_stream(random_stream(rtc_stamp(), cpu_tsc()), random);
}

static void let_records_leave(void)
{
    if (!machine.emulated)
        idle_nap_us(RELAY_US);
}

void machine_power_off(void)
{
    let_records_leave();
    acpi_power_off();
    // On a real board these ports belong to something else.
    if (!strcmp(machine.platform, "qemu"))
        port_write(QEMU_PM1_CNT, 2, SLP_EN);
    if (!strcmp(machine.platform, "bochs"))
        for (const char *letter = "Shutdown"; *letter; letter++)
            port_write(BOCHS_SHUTDOWN, 1, *letter);
    idle_nap_us(TAKE_EFFECT_US);
}

void machine_reboot(void)
{
    let_records_leave();
    acpi_reboot();

    port_write(RST_CNT, 1, SYS_RST);
    idle_nap_us(100);
    port_write(RST_CNT, 1, SYS_RST | RST_CPU);
    idle_nap_us(TAKE_EFFECT_US);

    port_write(KEYBOARD_COMMAND, 1, KEYBOARD_PULSE_RESET);
    idle_nap_us(TAKE_EFFECT_US);

    // A triple fault, which a chipset answers with a reset.
    struct table_pointer no_table = {0};
    __asm__ volatile("cli; lidt %0; int3" ::"m"(no_table));
}
