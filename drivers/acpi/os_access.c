#include "drivers/acpi/os_access.h"

#include "drivers/acpi/guard.h"
#include "platform/physical.h"
#include "platform/registers.h"

uint64_t aml_outside_reads;

acpi_status acpi_os_read_memory(acpi_physical_address address, u64 *value, u32 width)
{
    aml_check_limits();
    aml_outside_reads++;
    const volatile void *at = physical_map(address, width / 8);
    if (!at)
        return AE_BAD_ADDRESS;
    *value = width == 8    ? *(const volatile uint8_t *)at
             : width == 16 ? *(const volatile uint16_t *)at
             : width == 32 ? *(const volatile uint32_t *)at
                           : *(const volatile uint64_t *)at;
    return AE_OK;
}

acpi_status acpi_os_write_memory(acpi_physical_address address, u64 value, u32 width)
{
    aml_check_limits();
    volatile void *at = physical_map(address, width / 8);
    if (!at || physical_is_ours(address, width / 8))
        return AE_BAD_ADDRESS;
    if (width == 8)
        *(volatile uint8_t *)at = value;
    else if (width == 16)
        *(volatile uint16_t *)at = value;
    else if (width == 32)
        *(volatile uint32_t *)at = value;
    else
        *(volatile uint64_t *)at = value;
    return AE_OK;
}

acpi_status aml_memory_handler(u32 function, acpi_physical_address address, u32 bit_width,
                               u64 *value, void *handler_context, void *region_context)
{
    (void)handler_context, (void)region_context;
    return function == ACPI_READ ? acpi_os_read_memory(address, value, bit_width)
                                 : acpi_os_write_memory(address, *value, bit_width);
}

acpi_status acpi_os_read_port(acpi_io_address address, u32 *value, u32 width)
{
    aml_check_limits();
    aml_outside_reads++;
    *value = bits(port_read(address, width / 8), width - 1, 0);
    return AE_OK;
}

acpi_status acpi_os_write_port(acpi_io_address address, u32 value, u32 width)
{
    aml_check_limits();
    port_write(address, width / 8, value);
    return AE_OK;
}

static bool pci_locate(const struct acpi_pci_id *id, u32 offset, u32 width,
                       struct pci_address *address)
{
    *address = (struct pci_address){id->segment, id->bus, id->device, id->function};
    return id->bus < 256 && id->device < 32 && id->function < 8 && width <= 32 &&
           offset <= 4096 - width / 8;
}

acpi_status acpi_os_read_pci_configuration(struct acpi_pci_id *pci_id, u32 reg, u64 *value,
                                           u32 width)
{
    struct pci_address address;
    aml_outside_reads++;
    if (!pci_locate(pci_id, reg, width, &address))
        return AE_BAD_ADDRESS;
    *value = bits(pci_read(address, reg, width / 8), width - 1, 0);
    return AE_OK;
}

acpi_status acpi_os_write_pci_configuration(struct acpi_pci_id *pci_id, u32 reg, u64 value,
                                            u32 width)
{
    struct pci_address address;
    if (!pci_locate(pci_id, reg, width, &address))
        return AE_BAD_ADDRESS;
    pci_write(address, reg, width / 8, value);
    return AE_OK;
}
