// Types and small helpers that every layer uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Processors fetch 64-byte lines in pairs, so words that must not disturb
// each other lie 128 bytes apart.
#define LINE_BYTES 128
#define OWN_LINE _Alignas(LINE_BYTES)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))

// Each argument is evaluated once, since it may read a clock or a register. The counter gives
// nested uses names of their own.
#define MIN(a, b) PICK_NUMBERED(a, <, b, __COUNTER__)
#define MAX(a, b) PICK_NUMBERED(a, >, b, __COUNTER__)
#define PICK_NUMBERED(a, relation, b, n) PICK(a, relation, b, n)
#define PICK(a, relation, b, n) \
    ({ \
        const __typeof__((a) + (b)) left##n = (a), right##n = (b); \
        left##n relation right##n ? left##n : right##n; \
    })

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

// Lists are gathered by the linker, so that adding a file is all it takes to
// add a lock, an experiment or a command. Each list is an array of pointers.
#define REGISTER(list, object) \
    static const __typeof__(object) *const registered_##object \
        __attribute__((used, section(#list))) = &(object)
#define DECLARE_LIST(type, list) extern const type *const __start_##list[], *const __stop_##list[]
#define LIST_SIZE(list) ((size_t)(__stop_##list - __start_##list))
#define LIST_AT(list, index) (__start_##list[index])

// Bits high..low of a register, numbered as the manuals number them.
static inline uint64_t bits(uint64_t value, unsigned high, unsigned low)
{
    return (value >> low) & (UINT64_MAX >> (63 - high + low));
}

// The register with bits high..low replaced by `field`.
static inline uint64_t with_bits(uint64_t value, unsigned high, unsigned low, uint64_t field)
{
    uint64_t mask = (UINT64_MAX >> (63 - high + low)) << low;
    return (value & ~mask) | ((field << low) & mask);
}

// Reports a broken assumption of barebench's own and stops the machine.
_Noreturn void panic(const char *format, ...) PRINTF_LIKE(1);
