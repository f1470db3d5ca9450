#include "host/native/model/queue.h"

#include "platform/memory.h"

void queue_init(struct queue *queue, unsigned capacity)
{
    queue->entries = mem_require((capacity + 1) * sizeof *queue->entries);
}

static void place(struct queue *queue, unsigned slot, struct queue_entry entry)
{
    queue->entries[slot] = entry;
    entry.event->slot = slot;
}

// Fills the hole at `slot`, moving it up or down to where the entry belongs.
static void settle(struct queue *queue, unsigned slot, struct queue_entry entry)
{
    const struct queue_entry *entries = queue->entries;
    for (; slot > 1 && entry.at_ps < entries[slot / 2].at_ps; slot /= 2)
        place(queue, slot, entries[slot / 2]);
    for (unsigned child; (child = 2 * slot) <= queue->count; slot = child) {
        child += child < queue->count && entries[child + 1].at_ps < entries[child].at_ps;
        if (entry.at_ps < entries[child].at_ps)
            break;
        place(queue, slot, entries[child]);
    }
    place(queue, slot, entry);
}

void queue_put(struct queue *queue, struct event *event, uint64_t at_ps)
{
    settle(queue, event->slot ? event->slot : ++queue->count, (struct queue_entry){at_ps, event});
}

void queue_remove(struct queue *queue, struct event *event)
{
    unsigned slot = event->slot;
    if (!slot)
        return;
    event->slot = 0;
    struct queue_entry last = queue->entries[queue->count--];
    if (slot <= queue->count)
        settle(queue, slot, last);
}
