// Finds the results file by the partition table and the FAT, as an operating system would.
#pragma once

#include "drivers/usb/disk.h"

struct extent {
    uint64_t offset, bytes; // on the disk
};

// Offers each RESULTS.BB that lies in one piece on a FAT16 partition to `accept`, until that
// takes one. It only reads, and trusts nothing that it reads.
bool locate_results(struct disk *disk, bool (*accept)(struct extent file, void *context),
                    void *context);
