// PF-T, from B. Brandenburg and J. Anderson, "Spin-Based Reader-Writer
// Synchronization for Multiprocessor Real-Time Systems", 2010. Phases of readers
// and single writers alternate. Writers queue by ticket. The one whose turn it is
// marks the count of readers that came in, and waits until as many have gone out.
// Later readers wait for that mark to change.
#pragma once

#include "locks/ticket.h"

// The lowest byte of readers_in is the mark. Its phase bit tells one writer from the next.
#define PHASE UINT64_C(1)
#define WRITER UINT64_C(2)
#define MARK (WRITER | PHASE)
#define READER BIT(8)

// All four counters lie in one line, as in the paper.
struct phases {
    union {
        struct tickets writers;
        struct {
            word_t ticket_words[2];
            word_t readers_in, readers_out;
        };
    };
};

static inline void phases_init(struct phases *phases)
{
    tickets_init(&phases->writers);
    phases->readers_in.value = phases->readers_out.value = COUNTER_START * READER;
}

// Returns the writer's ticket.
ALWAYS_INLINE uint64_t phases_begin_write(struct phases *phases, struct waiter *self)
{
    uint64_t ticket = tickets_take(&phases->writers, self);
    uint64_t in = word_add(&phases->readers_in, WRITER | (ticket & PHASE), RELAXED);
    // Pairs with the add in phases_end_read.
    uint64_t out = word_load(&phases->readers_out, ACQUIRE);
    while (unlikely(out != in))
        out = wait_toward(self, &phases->readers_out, out, WHOLE_WORD, in, 1);
    return ticket;
}

ALWAYS_INLINE void phases_end_write(struct phases *phases, uint64_t ticket, struct waiter *self)
{
    word_store_byte(&phases->readers_in, 0, RELEASE);
    wake(self, &phases->readers_in);
    tickets_pass(&phases->writers, ticket, self);
}

ALWAYS_INLINE void phases_begin_read(struct phases *phases, struct waiter *self)
{
    // Pairs with the store in phases_end_write.
    uint64_t seen = word_add(&phases->readers_in, READER, ACQUIRE) + READER, mark = seen & MARK;
    while (unlikely(mark) && (seen & MARK) == mark)
        seen = wait_for_change(self, &phases->readers_in, seen, 1);
}

ALWAYS_INLINE void phases_end_read(struct phases *phases, struct waiter *self)
{
    word_add(&phases->readers_out, READER, RELEASE);
    wake(self, &phases->readers_out);
}
