// The channels of one receiver, with a summary of which may hold a message.
#pragma once

#include "bench/messages/alerts.h"
#include "bench/messages/channel.h"

#define CHANNELS_MAX 1000
#define SUMMARY_BITS 64

struct wait_set {
    // Bit b stands for channels b, b + 64 and so on. It is one word, so that a
    // look costs the same for any number of channels, and MWAIT can watch it.
    OWN_LINE word_t summary;

    OWN_LINE char *memory;
    size_t channel_bytes;
    unsigned count, slots;
    void (*deliver)(void *argument, unsigned channel, const struct message *message);
    void *argument;
    struct alert_context *alerts; // for wait_set_serve_by_alerts
};

// `memory` is count * channel_bytes(slots), zeroed.
void wait_set_init(struct wait_set *set, void *memory, unsigned count, unsigned slots);

ALWAYS_INLINE struct channel *wait_set_channel(const struct wait_set *set, unsigned index)
{
    return (struct channel *)(set->memory + index * set->channel_bytes);
}

// Delivers the channel's messages: at most a ring of them, so that none starves the others.
ALWAYS_INLINE void wait_set_drain(const struct wait_set *set, unsigned index)
{
    struct channel *channel = wait_set_channel(set, index);
    struct message message;
    for (unsigned count = 0; count < set->slots && channel_receive(channel, &message); count++)
        set->deliver(set->argument, index, &message);
}

// Looks at every channel.
ALWAYS_INLINE void wait_set_poll(const struct wait_set *set)
{
    for (unsigned index = 0; index < set->count; index++)
        wait_set_drain(set, index);
}

// After a send: sets the channel's bit in the summary. False if it was set already.
bool wait_set_mark(struct wait_set *set, unsigned index);

// The same, and then alerts the receiver.
void wait_set_mark_and_alert(struct wait_set *set, struct alert_directory *directory,
                             unsigned index);

// Looks at the channels that the summary names, and clears it.
void wait_set_take_marked(struct wait_set *set);

// From now until alert_end, messages are delivered by an alert's handler.
void wait_set_serve_by_alerts(struct wait_set *set);

// For another processor, which watches the channels on the receiver's behalf.
// `noticed` is its count of messages for each channel. This says whether the
// channel has a further one.
ALWAYS_INLINE bool wait_set_has_news(const struct wait_set *set, const uint64_t *noticed,
                                     unsigned index)
{
    const struct channel *channel = wait_set_channel(set, index);
    const struct slot *slot = &channel->slots[noticed[index] & (set->slots - 1)];
    return word_load(&slot->number, ACQUIRE) > noticed[index];
}

// Marks each channel that has news. With a directory, it also alerts the receiver.
void wait_set_watch(struct wait_set *set, uint64_t *noticed, struct alert_directory *directory);
