#include "drivers/board/timers.h"

#include "drivers/acpi/acpi.h"
#include "platform/physical.h"
#include "platform/registers.h"

#define PM_TIMER_HZ 3579545
#define PIT_HZ (14318180.0 / 12)

// Indexes of 32-bit words.
enum { HPET_PERIOD_FS = 0x04 / 4, HPET_CONFIGURATION = 0x10 / 4, HPET_COUNTER = 0xF0 / 4 };
enum { HPET_ENABLE = 1, HPET_PERIOD_MAX_FS = 100000000 };

enum { PIT_CHANNEL_0 = 0x40, PIT_0_ONE_SHOT = 0x30 };
enum { PIT_CHANNEL_2 = 0x42, PIT_COMMAND = 0x43, NMI_SC = 0x61 };
enum { PIT_2_LATCH = 0x80, PIT_2_RATE_GENERATOR = 0xB4, NMI_SC_GATE_2 = 1, NMI_SC_ENABLES = 0x0C };

enum { CMOS_INDEX = 0x70, CMOS_DATA = 0x71, CMOS_NMI_OFF = 0x80 };
enum {
    RTC_SECONDS,
    RTC_MINUTES = 2,
    RTC_HOURS = 4,
    RTC_DAY = 7,
    RTC_MONTH,
    RTC_YEAR,
    RTC_A,
    RTC_B
};
enum { RTC_A_UIP = 0x80, RTC_B_BINARY = 0x04 };

static volatile uint32_t *pm_register, *hpet;
static bool started_hpet, started_pit;

static uint32_t read_pm_once(void)
{
    return pm_register ? *pm_register : port_read(acpi_tables.pm_timer.address, 4);
}

// Some chipsets latch the counter while it changes. Of three readings in order, the middle is good.
static uint32_t read_pm(void)
{
    uint32_t middle = 0;
    for (int attempt = 0; attempt < 4; attempt++) {
        uint32_t first = read_pm_once();
        middle = read_pm_once();
        if (first <= middle && middle <= read_pm_once())
            break;
    }
    return middle;
}

bool timer_open_pm(struct board_timer *timer)
{
    const struct acpi_register *pm = &acpi_tables.pm_timer;
    if (!pm->address || (pm->in_memory && !(pm_register = physical_map(pm->address, 4))))
        return false;
    // The low 24 bits count whether or not the firmware is right about the width.
    *timer = (struct board_timer){"pm-timer", PM_TIMER_HZ, 0xFFFFFF, read_pm};
    return true;
}

static uint32_t read_hpet(void)
{
    return hpet[HPET_COUNTER];
}

bool timer_open_hpet(struct board_timer *timer)
{
    hpet = acpi_tables.hpet_address ? physical_map(acpi_tables.hpet_address, 1024) : NULL;
    uint32_t period_fs = hpet ? hpet[HPET_PERIOD_FS] : 0;
    if (!period_fs || period_fs > HPET_PERIOD_MAX_FS)
        return false;
    started_hpet = !(hpet[HPET_CONFIGURATION] & HPET_ENABLE);
    hpet[HPET_CONFIGURATION] |= HPET_ENABLE;
    *timer = (struct board_timer){"hpet", 1e15 / period_fs, UINT32_MAX, read_hpet};
    return true;
}

static uint32_t read_pit(void)
{
    port_write(PIT_COMMAND, 1, PIT_2_LATCH);
    uint32_t low = port_read(PIT_CHANNEL_2, 1);
    return ~(port_read(PIT_CHANNEL_2, 1) << 8 | low);
}

// Channel 2 raises no interrupt. The speaker, which it could drive, stays off.
static void gate_pit(bool open)
{
    port_write(NMI_SC, 1, (port_read(NMI_SC, 1) & NMI_SC_ENABLES) | (open ? NMI_SC_GATE_2 : 0));
    started_pit = open;
}

bool timer_open_pit(struct board_timer *timer)
{
    gate_pit(true);
    port_write(PIT_COMMAND, 1, PIT_2_RATE_GENERATOR);
    port_write(PIT_CHANNEL_2, 1, 0);
    port_write(PIT_CHANNEL_2, 1, 0);
    *timer = (struct board_timer){"pit", PIT_HZ, 0xFFFF, read_pit};
    return true;
}

void pit_stop_tick(void)
{
    port_write(PIT_COMMAND, 1, PIT_0_ONE_SHOT);
    port_write(PIT_CHANNEL_0, 1, 0);
    port_write(PIT_CHANNEL_0, 1, 0);
}

static uint8_t cmos_read(uint8_t index)
{
    port_write(CMOS_INDEX, 1, CMOS_NMI_OFF | index);
    return port_read(CMOS_DATA, 1);
}

// Counts the changes of the seconds register, which is unreadable during an update.
static uint32_t read_rtc(void)
{
    static uint32_t count;
    static uint8_t last;
    if (!(cmos_read(RTC_A) & RTC_A_UIP)) {
        uint8_t second = cmos_read(RTC_SECONDS);
        if (!(cmos_read(RTC_B) & RTC_B_BINARY))
            second = second / 16 * 10 + second % 16;
        count += (second + 60U - last) % 60;
        last = second;
    }
    return count;
}

bool timer_open_rtc(struct board_timer *timer)
{
    *timer = (struct board_timer){"rtc", 1, UINT32_MAX, read_rtc};
    return cmos_read(RTC_A) != 0xFF;
}

void timers_close(void)
{
    if (started_hpet)
        hpet[HPET_CONFIGURATION] &= ~HPET_ENABLE;
    if (started_pit)
        gate_pit(false);
}

uint64_t rtc_stamp(void)
{
    static const uint8_t fields[] = {RTC_YEAR,  RTC_MONTH,   RTC_DAY,
                                     RTC_HOURS, RTC_MINUTES, RTC_SECONDS};
    uint64_t stamp = 0;
    for (size_t index = 0; index < ARRAY_SIZE(fields); index++)
        stamp = stamp << 8 | cmos_read(fields[index]);
    return stamp;
}
