// Intel's restricted transactional memory (RTM), and what measuring it needs.
// The transaction instructions fault unless rtm_unusable() gives NULL.
#pragma once

#include "platform/ops.h"

// An abort's status is EAX as XBEGIN leaves it. An interrupt sets no bit at all.
#define TRANSACTION_COMMITTED UINT32_MAX
#define XABORT_EXPLICIT (1U << 0) // bits 31:24 then hold XABORT's code
#define XABORT_RETRY (1U << 1)
#define XABORT_CONFLICT (1U << 2)
#define XABORT_CAPACITY (1U << 3)

// Runs `body` as one transaction, and returns TRANSACTION_COMMITTED or why it
// was aborted. On a processor, an ALWAYS_INLINE body is compiled in place.
//
// A virtual platform tracks and undoes only word_* and data_* accesses, and has
// no nesting. So a body should change nothing else that is used after an abort.
PLATFORM_OP uint32_t transaction_run(void (*body)(void *argument), void *argument);

// Inside a body. `code` is a constant.
PLATFORM_OP void transaction_abort(uint8_t code);

// Inside a body: so many turns of a NOP loop, each of about one cycle. It is the
// way to wait for an abort, since PAUSE causes one, and reading the TSC may.
PLATFORM_OP void transaction_linger(uint64_t turns);

// MFENCE: waits until earlier loads, stores and evictions are complete.
PLATFORM_OP void memory_drain(void);

// CLFLUSH: takes the line out of every cache. Not inside a body.
PLATFORM_OP void memory_evict(const void *address);

#ifndef PLATFORM_VIRTUAL
#include "platform/transaction_x86.h"
#endif
