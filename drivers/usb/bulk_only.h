// The Bulk-Only Transport of the USB Mass Storage Class, revision 1.0.
#pragma once

#include "drivers/usb/device.h"

// The wrappers have the buffer's last page, so that they leave the data alone.
#define BULK_DATA_MAX (XHCI_BUFFER_BYTES - XHCI_PAGE_BYTES)

struct bulk_only {
    struct usb_device *device;
    unsigned interface, last_lun;
    uint32_t tag;
    bool lost; // out of step with the device, which might take a command for data
};

struct scsi_command {
    uint8_t block[10];
    uint8_t block_bytes;
    enum pipe pipe; // of the data
    size_t bytes;
};

enum bulk_status {
    BULK_PASSED,
    BULK_FAILED,    // the device says so, and has sense data
    BULK_RECOVERED, // the transport failed and was reset; the command may be tried again
    BULK_LOST,      // until bulk_only_open, after a reset of its port
};

// Configures the device, if it has a bulk-only interface that speaks SCSI.
bool bulk_only_open(struct bulk_only *transport, struct usb_device *device);

// The data is at the start of usb_buffer. `moved` gets the number of its bytes.
enum bulk_status bulk_only_run(struct bulk_only *transport, unsigned lun,
                               const struct scsi_command *command, size_t *moved);
