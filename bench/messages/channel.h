// A one-way channel in the style of Barrelfish's UMP: a ring of messages, each in
// a cache line of its own. A message carries its number, so the receiver polls
// the very line that it will read, and a delivery moves just that line.
//
// Flow control: the receiver says how far it has read once every half ring.
#pragma once

#include "platform/ops.h"

#define MESSAGE_WORDS 3

struct message {
    uint64_t words[MESSAGE_WORDS];
};

struct slot {
    OWN_LINE word_t number; // of the message in it, counted from 1
    struct message message;
};

struct channel {
    // The sending side's.
    OWN_LINE word_t claimed; // messages that have been given a slot
    uint64_t known_read;     // a copy of `read`, where there is one sender
    uint64_t sender_mask;

    OWN_LINE word_t read;

    // The receiver's.
    OWN_LINE uint64_t received;
    uint64_t mask;

    struct slot slots[];
};

// `slots` is a power of two, at least 2. The size is then an odd number of lines,
// so that the heads of channels in an array fall into different cache sets.
static inline size_t channel_bytes(unsigned slots)
{
    return sizeof(struct channel) + slots * sizeof(struct slot);
}

// On zeroed memory.
static inline void channel_init(struct channel *channel, unsigned slots)
{
    channel->mask = channel->sender_mask = slots - 1;
}

ALWAYS_INLINE void channel_publish(struct channel *channel, uint64_t index,
                                   const struct message *message)
{
    struct slot *slot = &channel->slots[index & channel->sender_mask];
    for (unsigned i = 0; i < MESSAGE_WORDS; i++)
        data_write(&slot->message.words[i], message->words[i]);
    // Pairs with the load in channel_receive.
    word_store(&slot->number, index + 1, RELEASE);
}

// For a channel's only sender. False if it is full; *read is then what
// channel.read must leave before there is room.
ALWAYS_INLINE bool channel_send(struct channel *channel, const struct message *message,
                                uint64_t *read)
{
    uint64_t index = channel->claimed.value;
    if (unlikely(index - channel->known_read > channel->sender_mask)) {
        *read = channel->known_read = word_load(&channel->read, ACQUIRE);
        if (index - *read > channel->sender_mask)
            return false;
    }
    channel_publish(channel, index, message);
    channel->claimed.value = index + 1;
    return true;
}

// The same for one of many senders: a compare-and-swap claims the slot.
ALWAYS_INLINE bool channel_send_shared(struct channel *channel, const struct message *message,
                                       uint64_t *read)
{
    for (uint64_t index = word_load(&channel->claimed, RELAXED), found;; index = found) {
        // Others may have sent since, so `read` can be past the index.
        *read = word_load(&channel->read, ACQUIRE);
        if (index > *read + channel->sender_mask)
            return false;
        found = word_cas(&channel->claimed, index, index + 1, RELAXED);
        if (found == index) {
            channel_publish(channel, index, message);
            return true;
        }
    }
}

// The word that the next message will change. *empty is its value until then.
ALWAYS_INLINE const word_t *channel_next(const struct channel *channel, uint64_t *empty)
{
    *empty = channel->received > channel->mask ? channel->received - channel->mask : 0;
    return &channel->slots[channel->received & channel->mask].number;
}

// False if there is no message.
ALWAYS_INLINE bool channel_receive(struct channel *channel, struct message *message)
{
    uint64_t index = channel->received;
    const struct slot *slot = &channel->slots[index & channel->mask];
    if (word_load(&slot->number, ACQUIRE) <= index)
        return false;
    for (unsigned i = 0; i < MESSAGE_WORDS; i++)
        message->words[i] = data_read(&slot->message.words[i]);
    channel->received = ++index;
    // Pairs with the senders' loads: they may then overwrite the slots.
    if (!(index & channel->mask >> 1))
        word_store(&channel->read, index, RELEASE);
    return true;
}
