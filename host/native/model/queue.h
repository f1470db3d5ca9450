// Events in the order of their times: a binary heap whose entries can be moved.
#pragma once

#include "platform/base.h"

#pragma GCC visibility push(hidden)

#define NEVER UINT64_MAX

struct event {
    unsigned slot; // its place in the heap, from 1; 0 while it is not queued
    void (*fire)(void *owner);
    void *owner;
};

struct queue {
    struct queue_entry {
        uint64_t at_ps;
        struct event *event;
    } * entries;
    unsigned count;
};

void queue_init(struct queue *queue, unsigned capacity);

// Adds the event, or moves it if it is queued.
void queue_put(struct queue *queue, struct event *event, uint64_t at_ps);

// Accepts an event that is not queued.
void queue_remove(struct queue *queue, struct event *event);

static inline uint64_t queue_first_ps(const struct queue *queue)
{
    return queue->count ? queue->entries[1].at_ps : NEVER;
}

static inline uint64_t queue_time_ps(const struct queue *queue, const struct event *event)
{
    return event->slot ? queue->entries[event->slot].at_ps : NEVER;
}

#pragma GCC visibility pop
