// One unit of a mass-storage device, by SCSI's block commands. Places are in bytes.
#pragma once

#include "drivers/usb/bulk_only.h"

#define SECTOR_BYTES_MAX 4096

struct disk {
    struct bulk_only *transport;
    unsigned lun;
    char name[32]; // vendor and product
    size_t sector_bytes;
    uint64_t bytes;
    bool write_protected;  // a write was refused for that reason
    unsigned failed_syncs; // in a row
};

// False unless the unit is a disk with a medium in it.
bool disk_open(struct disk *disk, struct bulk_only *transport, unsigned lun);

bool disk_read(struct disk *disk, uint64_t offset, void *to, size_t bytes);

// Writes whole sectors, up to BULK_DATA_MAX, has them taken to the medium, and reads them back.
// It tries once.
bool disk_write(struct disk *disk, uint64_t offset, const void *from, size_t bytes);
