// The heap and guarded stacks, from the C library.
#include "platform/memory.h"

#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/native/common/native.h"

#define PAGE_BYTES 4096

int (*native_os_node)(unsigned node);

// Best effort: a container may forbid it, and the memory works all the same.
static void move_to(int os_node, void *pages, size_t bytes)
{
    unsigned long mask[1024 / 64] = {0};
    mask[os_node / 64] = 1UL << (os_node % 64);
    syscall(SYS_mbind, pages, bytes, MPOL_PREFERRED, mask, 8 * sizeof mask + 1, MPOL_MF_MOVE);
}

void *mem_alloc_on(unsigned node, size_t bytes)
{
    // A node can be chosen only for whole pages.
    bool placed = node != ANY_NODE && native_os_node;
    size_t unit = placed ? PAGE_BYTES : LINE_BYTES;
    if (bytes > SIZE_MAX - unit)
        return NULL;
    size_t rounded = (MAX(bytes, 1) + unit - 1) / unit * unit;
    void *memory = aligned_alloc(unit, rounded);
    if (memory && placed)
        move_to(native_os_node(node), memory, rounded);
    return memory ? memset(memory, 0, rounded) : NULL;
}

void mem_free(void *memory)
{
    free(memory);
}

void *stack_alloc_on(unsigned node, size_t bytes)
{
    (void)node; // its pages go to the node of the thread that first touches them
    char *guard = mmap(NULL, PAGE_BYTES + bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (guard == MAP_FAILED)
        return NULL;
    if (mprotect(guard, PAGE_BYTES, PROT_NONE) == 0)
        return guard + PAGE_BYTES;
    munmap(guard, PAGE_BYTES + bytes);
    return NULL;
}

void stack_free(void *stack, size_t bytes)
{
    munmap((char *)stack - PAGE_BYTES, PAGE_BYTES + bytes);
}
