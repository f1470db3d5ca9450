// ACPICA's locks, threads and time. One processor runs it and no interrupt
// enters it, so nothing that it waits for can come while it waits.
#include "drivers/acpi/acpica.h"
#include "drivers/acpi/guard.h"
#include "platform/machine.h"
#include "platform/ops.h"

acpi_thread_id acpi_os_get_thread_id(void)
{
    return 1;
}

// Deferred work is the handling of events and notifications, which nobody wants.
acpi_status acpi_os_execute(acpi_execute_type type, acpi_osd_exec_callback function, void *context)
{
    (void)type, (void)function, (void)context;
    return AE_SUPPORT;
}

void acpi_os_wait_events_complete(void)
{
}

acpi_status acpi_os_install_interrupt_handler(u32 interrupt_number,
                                              acpi_osd_handler service_routine, void *context)
{
    (void)interrupt_number, (void)service_routine, (void)context;
    return AE_OK; // the SCI stays masked
}

acpi_status acpi_os_remove_interrupt_handler(u32 interrupt_number, acpi_osd_handler service_routine)
{
    (void)interrupt_number, (void)service_routine;
    return AE_OK;
}

acpi_status acpi_os_create_lock(acpi_spinlock *out_handle)
{
    *out_handle = out_handle; // anything but NULL
    return AE_OK;
}

void acpi_os_delete_lock(acpi_spinlock handle)
{
    (void)handle;
}

acpi_cpu_flags acpi_os_acquire_lock(acpi_spinlock handle)
{
    (void)handle;
    return 0;
}

void acpi_os_release_lock(acpi_spinlock handle, acpi_cpu_flags flags)
{
    (void)handle, (void)flags;
}

acpi_status acpi_os_create_semaphore(u32 max_units, u32 initial_units, acpi_semaphore *out_handle)
{
    (void)max_units;
    u32 *units = acpi_os_allocate(sizeof *units);
    if (!units)
        return AE_NO_MEMORY;
    *units = initial_units;
    *out_handle = units;
    return AE_OK;
}

acpi_status acpi_os_delete_semaphore(acpi_semaphore handle)
{
    acpi_os_free(handle);
    return AE_OK;
}

acpi_status acpi_os_wait_semaphore(acpi_semaphore handle, u32 units, u16 timeout)
{
    (void)timeout;
    u32 *left = handle;
    if (!left)
        return AE_BAD_PARAMETER;
    if (*left < units)
        return AE_TIME;
    *left -= units;
    return AE_OK;
}

acpi_status acpi_os_signal_semaphore(acpi_semaphore handle, u32 units)
{
    if (!handle)
        return AE_BAD_PARAMETER;
    *(u32 *)handle += units;
    return AE_OK;
}

// In units of 100 ns.
u64 acpi_os_get_timer(void)
{
    aml_check_limits();
    return machine.tsc_hz ? (u64)(seconds_from_ticks(cpu_tsc()) * 1e7) : 0;
}

void acpi_os_sleep(u64 milliseconds)
{
    while (milliseconds--)
        acpi_os_stall(1000);
}

void acpi_os_stall(u32 microseconds)
{
    for (u32 part; microseconds; microseconds -= part) {
        part = MIN(microseconds, 1000);
        aml_check_limits();
        cpu_delay(ticks_from_us(part), RELAX_PAUSE);
    }
}

// An owner is told of a waiter by the pending bit, and answers with an SCI.
// That is masked here, so the lock is polled instead.
void aml_global_lock_acquire(struct acpi_table_facs *facs)
{
    u32 *lock = (u32 *)((char *)facs + offsetof(struct acpi_table_facs, global_lock));
    while (__atomic_fetch_or(lock, ACPI_GLOCK_OWNED, __ATOMIC_ACQUIRE) & ACPI_GLOCK_OWNED)
        acpi_os_stall(10);
}

int aml_global_lock_release(struct acpi_table_facs *facs)
{
    u32 *lock = (u32 *)((char *)facs + offsetof(struct acpi_table_facs, global_lock));
    u32 mask = ACPI_GLOCK_OWNED | ACPI_GLOCK_PENDING;
    return (__atomic_fetch_and(lock, ~mask, __ATOMIC_RELEASE) & ACPI_GLOCK_PENDING) != 0;
}
