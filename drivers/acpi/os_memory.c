// ACPICA's memory. It makes a few small objects for every AML instruction, so
// those come from free lists by size. All of it counts against one limit, and
// AML that eats memory cannot starve the kernel.
#include "drivers/acpi/acpica.h"
#include "drivers/acpi/guard.h"
#include "platform/memory.h"
#include "platform/physical.h"

#define HELD_LIMIT_BYTES (UINT64_C(64) << 20)
#define TABLE_LIMIT_BYTES (UINT64_C(16) << 20)
#define GRAIN_BYTES 32
#define SMALL_BYTES 2048
#define CHUNK_BYTES 65536

struct block {
    size_t bytes; // this header included
    struct block *next_free;
};

static struct block *free_lists[SMALL_BYTES / GRAIN_BYTES + 1];
static char *chunk;
static size_t chunk_left, held_bytes;

static void *take(size_t bytes)
{
    void *memory = held_bytes + bytes <= HELD_LIMIT_BYTES ? mem_alloc(bytes) : NULL;
    if (memory)
        held_bytes += bytes;
    return memory;
}

static struct block *take_small(size_t bytes)
{
    struct block *block = free_lists[bytes / GRAIN_BYTES];
    if (block) {
        free_lists[bytes / GRAIN_BYTES] = block->next_free;
        return block;
    }
    if (chunk_left < bytes) {
        chunk = take(CHUNK_BYTES);
        chunk_left = chunk ? CHUNK_BYTES : 0;
        if (!chunk)
            return NULL;
    }
    chunk_left -= bytes;
    return (struct block *)(chunk + chunk_left);
}

void *acpi_os_allocate(acpi_size size)
{
    aml_check_limits();
    if (size > HELD_LIMIT_BYTES)
        return NULL;
    size_t bytes = (size + sizeof(struct block) + GRAIN_BYTES - 1) / GRAIN_BYTES * GRAIN_BYTES;
    struct block *block = bytes <= SMALL_BYTES ? take_small(bytes) : take(bytes);
    if (!block)
        return NULL;
    block->bytes = bytes;
    return block + 1;
}

void acpi_os_free(void *memory)
{
    if (!memory)
        return;
    struct block *block = (struct block *)memory - 1;
    if (block->bytes > SMALL_BYTES) {
        held_bytes -= block->bytes;
        mem_free(block);
        return;
    }
    block->next_free = free_lists[block->bytes / GRAIN_BYTES];
    free_lists[block->bytes / GRAIN_BYTES] = block;
}

// With free lists underneath, a cache need be no more than its objects' size.
acpi_status acpi_os_create_cache(char *cache_name, u16 object_size, u16 max_depth,
                                 acpi_cache_t **return_cache)
{
    (void)cache_name, (void)max_depth;
    *return_cache = (acpi_cache_t *)(uintptr_t)object_size;
    return AE_OK;
}

acpi_status acpi_os_delete_cache(acpi_cache_t *cache)
{
    (void)cache;
    return AE_OK;
}

acpi_status acpi_os_purge_cache(acpi_cache_t *cache)
{
    (void)cache;
    return AE_OK;
}

void *acpi_os_acquire_object(acpi_cache_t *cache)
{
    return acpi_os_allocate_zeroed((uintptr_t)cache);
}

acpi_status acpi_os_release_object(acpi_cache_t *cache, void *object)
{
    (void)cache;
    // ACPICA knows an object that was freed twice by this mark.
    ACPI_SET_DESCRIPTOR_TYPE(object, ACPI_DESC_TYPE_CACHED);
    acpi_os_free(object);
    return AE_OK;
}

// Only tables are mapped this way. A length past the limit is a stray pointer's.
void *acpi_os_map_memory(acpi_physical_address where, acpi_size length)
{
    return length <= TABLE_LIMIT_BYTES ? physical_map(where, length) : NULL;
}

void acpi_os_unmap_memory(void *logical_address, acpi_size size)
{
    (void)logical_address, (void)size;
}
