// Privileged instructions, for the kernel and its board drivers.
#pragma once

#include "platform/base.h"

#define PAGE_BYTES UINT64_C(4096)
#define RFLAGS_IF BIT(9)

#define READ_CR(number) \
    ({ \
        uint64_t cr_value; \
        __asm__ volatile("mov %%cr" #number ", %0" : "=r"(cr_value)); \
        cr_value; \
    })
#define WRITE_CR(number, value) \
    __asm__ volatile("mov %0, %%cr" #number ::"r"((uint64_t)(value)) : "memory")

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const void *base;
};

static inline void interrupts_enable(void)
{
    __asm__ volatile("sti" ::: "memory");
}

// Returns whether they were enabled, for interrupts_restore.
static inline bool interrupts_disable(void)
{
    uint64_t rflags;
    __asm__ volatile("pushfq; pop %0; cli" : "=r"(rflags)::"memory");
    return rflags & RFLAGS_IF;
}

static inline void interrupts_restore(bool enabled)
{
    if (enabled)
        interrupts_enable();
}

static inline _Noreturn void halt_forever(void)
{
    for (;;)
        __asm__ volatile("cli; hlt");
}

static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
    return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}
