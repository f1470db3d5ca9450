// AMD's southbridges from SB800 on, and the FCH: the watchdog and SmiTrig0.
#include "drivers/quiet/chipset.h"
#include "drivers/quiet/steps.h"
#include "platform/physical.h"

#define ACPI_MMIO 0xFED80000
#define SMI_TRIG0 (ACPI_MMIO + 0x298)
#define SMI_ENB BIT(31) // 1 masks
#define PM_DECODE_EN (ACPI_MMIO + 0x300)
#define WATCHDOG_TMR_EN BIT(7)
#define FCH_WATCHDOG 0xFEB00000
#define PM_WATCHDOG_TIMER_EN (ACPI_MMIO + 0x348) // SB800: the address, and these two bits
#define WATCHDOG_DECODE_EN BIT(0)
#define WATCHDOG_DISABLE BIT(1)

#define WATCHDOG_RUN BIT(0)
#define WATCHDOG_FIRED BIT(1) // writing 1 clears it

enum generation { NOT_AMD, SB800, FCH };

// The SMBus controller's ids tell the generations apart.
static enum generation generation(void)
{
    static const struct pci_address smbus = {.device = 0x14};
    uint32_t vendor = pci_read(smbus, PCI_VENDOR, 2), device = pci_read(smbus, PCI_DEVICE, 2);
    uint32_t revision = pci_read(smbus, PCI_REVISION, 1);
    bool ati = vendor == 0x1002, amd_or_hygon = vendor == 0x1022 || vendor == 0x1D94;
    if (ati && device == 0x4385)
        return revision >= 0x40 ? SB800 : NOT_AMD;
    if (amd_or_hygon && device == 0x780B)
        return revision >= 0x41 ? FCH : SB800;
    if (amd_or_hygon && device == 0x790B)
        return revision >= 0x49 ? FCH : SB800;
    return NOT_AMD;
}

static volatile uint32_t *at(uint32_t address)
{
    return physical_map(address, sizeof(uint32_t));
}

// 0 if the watchdog is switched off.
static uint32_t watchdog_address(void)
{
    uint32_t enable = *at(generation() == FCH ? PM_DECODE_EN : PM_WATCHDOG_TIMER_EN);
    if (enable == UINT32_MAX)
        return 0;
    if (generation() == FCH)
        return enable & WATCHDOG_TMR_EN ? FCH_WATCHDOG : 0;
    bool on = (enable & WATCHDOG_DECODE_EN) && !(enable & WATCHDOG_DISABLE);
    return on ? enable & ~7U : 0;
}

enum outcome amd_stop_watchdog(void)
{
    if (generation() == NOT_AMD)
        return OUTCOME_ABSENT;
    uint32_t address = watchdog_address();
    if (!address || *at(address) == UINT32_MAX)
        return OUTCOME_DISABLED;
    volatile uint32_t *control = at(address);
    if (*control & WATCHDOG_RUN)
        *control &= ~(WATCHDOG_RUN | WATCHDOG_FIRED);
    return *control & WATCHDOG_RUN ? OUTCOME_LOCKED : OUTCOME_WORKED;
}

static uint32_t read_smi_trig0(void)
{
    return *at(SMI_TRIG0) ^ SMI_ENB;
}

static void write_smi_trig0(uint32_t enabled)
{
    *at(SMI_TRIG0) = enabled ^ SMI_ENB;
}

bool amd_smi_switches(struct smi_switches *switches)
{
    static const struct smi_source sources[] = {{"global", SMI_ENB}, {NULL, 0}};
    if (generation() == NOT_AMD || *at(SMI_TRIG0) == UINT32_MAX)
        return false;
    uint32_t needed = amd_stop_watchdog() == OUTCOME_LOCKED ? SMI_ENB : 0;
    *switches = (struct smi_switches){sources, read_smi_trig0, write_smi_trig0, needed};
    return true;
}
