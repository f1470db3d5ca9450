// Intel's ICH and PCH: the TCO watchdog and SMI_EN.
#include "drivers/acpi/acpi.h"
#include "drivers/quiet/chipset.h"
#include "drivers/quiet/steps.h"

#define VENDOR_ID_INTEL 0x8086
#define CLASS_ISA_BRIDGE 0x0601
#define CLASS_SMBUS 0x0C05

#define LPC_PMBASE 0x40 // before Skylake
#define SMBUS_TCOBASE 0x50
#define SMBUS_TCOCTL 0x54
#define TCO_BASE_EN BIT(8)

#define PM_SMI_EN 0x30
#define PM_TCO 0x60 // before Skylake
#define GBL_SMI_EN BIT(0)
#define TCO_EN BIT(13)

#define TCO1_CNT 0x08
#define NMI_NOW BIT(8) // writing 1 toggles an NMI
#define TCO_TMR_HLT BIT(11)

static const struct pci_address lpc = {.device = 31, .function = 0};
static const struct pci_address smbus = {.device = 31, .function = 4}; // from Skylake on

static bool is_intel(struct pci_address address, unsigned class)
{
    return pci_read(address, PCI_VENDOR, 2) == VENDOR_ID_INTEL &&
           pci_read(address, PCI_CLASS_AND_SUBCLASS, 2) == class;
}

// 0 on any other chipset.
static uint16_t pmbase(void)
{
    const struct acpi_register *events = &acpi_tables.pm1a_events;
    return is_intel(lpc, CLASS_ISA_BRIDGE) && !events->in_memory ? events->address : 0;
}

static uint16_t tcobase(void)
{
    if (is_intel(smbus, CLASS_SMBUS) && (pci_read(smbus, SMBUS_TCOCTL, 4) & TCO_BASE_EN))
        return pci_read(smbus, SMBUS_TCOBASE, 4) & 0xFFE0;
    // Newer chipsets have other registers at this offset, and PMBASE elsewhere.
    if (pmbase() && (pci_read(lpc, LPC_PMBASE, 4) & 0xFF80) == pmbase())
        return pmbase() + PM_TCO;
    return 0;
}

enum outcome intel_stop_watchdog(void)
{
    uint16_t base = tcobase();
    if (!base)
        return OUTCOME_ABSENT;
    uint32_t control = port_read(base + TCO1_CNT, 2);
    if (control == UINT16_MAX)
        return OUTCOME_DISABLED;
    if (!(control & TCO_TMR_HLT))
        port_write(base + TCO1_CNT, 2, (control & ~NMI_NOW) | TCO_TMR_HLT);
    return port_read(base + TCO1_CNT, 2) & TCO_TMR_HLT ? OUTCOME_WORKED : OUTCOME_LOCKED;
}

static uint32_t read_smi_en(void)
{
    return port_read(pmbase() + PM_SMI_EN, 4);
}

static void write_smi_en(uint32_t enabled)
{
    port_write(pmbase() + PM_SMI_EN, 4, enabled);
}

bool intel_smi_switches(struct smi_switches *switches)
{
    // Not GPIO_UNLOCK_SMI_EN, bit 27: it can be written once, and so not restored.
    static const struct smi_source sources[] = {
        {"global", GBL_SMI_EN},   {"bios", BIT(2)},        {"legacy_usb", BIT(3)},
        {"sleep", BIT(4)},        {"apmc", BIT(5)},        {"timer", BIT(6)},
        {"mcsmi", BIT(11)},       {"tco", TCO_EN},         {"periodic", BIT(14)},
        {"legacy_usb2", BIT(17)}, {"intel_usb2", BIT(18)}, {"espi", BIT(28)},
        {"me", BIT(30)},          {"xhci", BIT(31)},       {NULL, 0},
    };
    // Some Atoms lay their registers out differently, and have GPEs here.
    uint64_t into_gpe0 = pmbase() + PM_SMI_EN - acpi_tables.gpe0.address;
    if (!pmbase() || into_gpe0 < acpi_tables.gpe0_bytes || read_smi_en() == UINT32_MAX)
        return false;
    // The SMI handler may be what reloads a watchdog that cannot be halted.
    uint32_t needed = intel_stop_watchdog() == OUTCOME_LOCKED ? GBL_SMI_EN | TCO_EN : 0;
    *switches = (struct smi_switches){sources, read_smi_en, write_smi_en, needed};
    return true;
}
