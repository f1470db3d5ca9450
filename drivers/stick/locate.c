#include "drivers/stick/locate.h"

#include <string.h>

// The image's tables count in these units, whatever the size of the disk's own sectors.
#define UNIT_BYTES UINT64_C(512)
#define GPT_ENTRIES_MAX 16
#define FAT16_CLUSTERS_MIN 4085
#define FAT16_CLUSTERS_MAX 65524
#define FAT16_END_OF_CHAIN 0xFFF8
#define FIRST_CLUSTER 2

struct volume {
    uint64_t fat, root, data; // offsets on the disk
    uint64_t root_entries, cluster_bytes, cluster_count;
};

static uint64_t little_endian(const uint8_t *at, size_t bytes)
{
    uint64_t value = 0;
    memcpy(&value, at, bytes);
    return value;
}

static bool read_volume(struct disk *disk, struct extent partition, struct volume *volume)
{
    enum { BYTS_PER_SEC = 11, SEC_PER_CLUS = 13, RSVD_SEC_CNT = 14, NUM_FATS = 16 };
    enum { ROOT_ENT_CNT = 17, TOT_SEC_16 = 19, FAT_SZ_16 = 22, TOT_SEC_32 = 32 };
    uint8_t boot[UNIT_BYTES];
    if (!partition.bytes || !disk_read(disk, partition.offset, boot, sizeof boot) ||
        little_endian(boot + BYTS_PER_SEC, 2) != UNIT_BYTES || !boot[SEC_PER_CLUS])
        return false;
    uint64_t fat_bytes = little_endian(boot + FAT_SZ_16, 2) * UNIT_BYTES;
    uint64_t sectors = little_endian(boot + TOT_SEC_16, 2);
    uint64_t bytes = (sectors ? sectors : little_endian(boot + TOT_SEC_32, 4)) * UNIT_BYTES;
    volume->root_entries = little_endian(boot + ROOT_ENT_CNT, 2);
    volume->cluster_bytes = boot[SEC_PER_CLUS] * UNIT_BYTES;
    volume->fat = partition.offset + little_endian(boot + RSVD_SEC_CNT, 2) * UNIT_BYTES;
    volume->root = volume->fat + boot[NUM_FATS] * fat_bytes;
    volume->data = volume->root + (volume->root_entries + 15) / 16 * UNIT_BYTES;
    if (bytes > partition.bytes || volume->data > partition.offset + bytes)
        return false;
    volume->cluster_count = (partition.offset + bytes - volume->data) / volume->cluster_bytes;
    return volume->cluster_count >= FAT16_CLUSTERS_MIN &&
           volume->cluster_count <= FAT16_CLUSTERS_MAX &&
           2 * (FIRST_CLUSTER + volume->cluster_count) <= fat_bytes;
}

static bool is_one_piece(struct disk *disk, const struct volume *volume, uint64_t first,
                         uint64_t count)
{
    uint16_t links[2048];
    if (!count || first < FIRST_CLUSTER || first - FIRST_CLUSTER + count > volume->cluster_count)
        return false;
    for (uint64_t i = 0; i < count; i++) {
        size_t place = i % ARRAY_SIZE(links);
        if (!place && !disk_read(disk, volume->fat + 2 * (first + i), links,
                                 2 * MIN(count - i, ARRAY_SIZE(links))))
            return false;
        if (i + 1 < count ? links[place] != first + i + 1 : links[place] < FAT16_END_OF_CHAIN)
            return false;
    }
    return true;
}

static bool find_file(struct disk *disk, struct extent partition, struct extent *file)
{
    enum { ENTRY_BYTES = 32, ATTR = 11, FST_CLUS_LO = 26, FILE_SIZE = 28, LABEL_OR_FOLDER = 0x18 };
    struct volume volume;
    uint8_t entries[16][ENTRY_BYTES];
    if (!read_volume(disk, partition, &volume))
        return false;
    for (uint64_t i = 0; i < volume.root_entries; i++) {
        const uint8_t *entry = entries[i % 16];
        if (i % 16 == 0 && !disk_read(disk, volume.root + i * ENTRY_BYTES, entries, sizeof entries))
            return false;
        if (!entry[0])
            return false;
        if (memcmp(entry, "RESULTS BB ", ATTR) != 0 || entry[ATTR] & LABEL_OR_FOLDER)
            continue;
        uint64_t first = little_endian(entry + FST_CLUS_LO, 2);
        file->offset = volume.data + (first - FIRST_CLUSTER) * volume.cluster_bytes;
        file->bytes = little_endian(entry + FILE_SIZE, 4);
        return is_one_piece(disk, &volume, first,
                            (file->bytes + volume.cluster_bytes - 1) / volume.cluster_bytes);
    }
    return false;
}

static size_t read_gpt(struct disk *disk, struct extent *partitions)
{
    enum { ENTRY_LBA = 72, ENTRY_COUNT = 80, ENTRY_SIZE = 84, STARTING_LBA = 32, ENDING_LBA = 40 };
    uint8_t header[UNIT_BYTES], entries[GPT_ENTRIES_MAX][128];
    if (!disk_read(disk, UNIT_BYTES, header, sizeof header) || memcmp(header, "EFI PART", 8) != 0 ||
        little_endian(header + ENTRY_SIZE, 4) != sizeof entries[0] ||
        !disk_read(disk, little_endian(header + ENTRY_LBA, 8) * UNIT_BYTES, entries,
                   sizeof entries))
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < GPT_ENTRIES_MAX && i < little_endian(header + ENTRY_COUNT, 4); i++) {
        uint64_t first = little_endian(entries[i] + STARTING_LBA, 8);
        uint64_t last = little_endian(entries[i] + ENDING_LBA, 8);
        if (little_endian(entries[i], 8) && first <= last && last < BIT(48))
            partitions[count++] =
                (struct extent){first * UNIT_BYTES, (last - first + 1) * UNIT_BYTES};
    }
    return count;
}

static size_t read_partitions(struct disk *disk, struct extent *partitions)
{
    enum { TABLE = 446, SIGNATURE = 510, OS_TYPE = 4, STARTING_LBA = 8, SIZE_IN_LBA = 12 };
    enum { PROTECTIVE = 0xEE };
    uint8_t mbr[UNIT_BYTES];
    if (!disk_read(disk, 0, mbr, sizeof mbr) || little_endian(mbr + SIGNATURE, 2) != 0xAA55)
        return 0;
    size_t count = 0;
    for (const uint8_t *entry = mbr + TABLE; entry < mbr + SIGNATURE; entry += 16) {
        if (entry[OS_TYPE] == PROTECTIVE)
            return read_gpt(disk, partitions);
        if (entry[OS_TYPE])
            partitions[count++] =
                (struct extent){little_endian(entry + STARTING_LBA, 4) * UNIT_BYTES,
                                little_endian(entry + SIZE_IN_LBA, 4) * UNIT_BYTES};
    }
    return count;
}

bool locate_results(struct disk *disk, bool (*accept)(struct extent file, void *context),
                    void *context)
{
    struct extent partitions[GPT_ENTRIES_MAX], file;
    size_t count = read_partitions(disk, partitions);
    for (size_t i = 0; i < count; i++)
        if (find_file(disk, partitions[i], &file) && accept(file, context))
            return true;
    return false;
}
