#include "bench/messages/wait_set.h"

#include "bench/messages/bit_set.h"

void wait_set_init(struct wait_set *set, void *memory, unsigned count, unsigned slots)
{
    set->memory = memory;
    set->channel_bytes = channel_bytes(slots);
    set->count = count;
    set->slots = slots;
    for (unsigned index = 0; index < count; index++)
        channel_init(wait_set_channel(set, index), slots);
}

bool wait_set_mark(struct wait_set *set, unsigned index)
{
    // Pairs with the swap in wait_set_take_marked: if the bit is seen set here,
    // the receiver has yet to clear it, and will then see the message.
    memory_fence();
    return bits_set(&set->summary, BIT(index % SUMMARY_BITS));
}

void wait_set_mark_and_alert(struct wait_set *set, struct alert_directory *directory,
                             unsigned index)
{
    if (wait_set_mark(set, index) && directory)
        alert_notify(directory, &set->summary);
}

void wait_set_take_marked(struct wait_set *set)
{
    for (uint64_t marks = word_swap(&set->summary, 0, SEQ_CST); marks; marks &= marks - 1)
        for (unsigned index = __builtin_ctzll(marks); index < set->count; index += SUMMARY_BITS)
            wait_set_drain(set, index);
}

static void on_alert(void *argument)
{
    struct wait_set *set = argument;
    do {
        alert_end(set->alerts);
        wait_set_take_marked(set);
        alert_start(set->alerts, on_alert, set);
        alert_monitor(set->alerts, &set->summary);
        // A mark that was made while alerts were off has sent no interrupt.
    } while (word_load(&set->summary, SEQ_CST));
}

void wait_set_serve_by_alerts(struct wait_set *set)
{
    bool admitted = cpu_hold_interrupts();
    on_alert(set);
    cpu_admit_interrupts(admitted);
}

void wait_set_watch(struct wait_set *set, uint64_t *noticed, struct alert_directory *directory)
{
    for (unsigned index = 0; index < set->count; index++) {
        // One by one: with several senders, a later slot can be filled before an earlier one.
        unsigned news = 0;
        for (; news < set->slots && wait_set_has_news(set, noticed, index); news++)
            noticed[index]++;
        if (news)
            wait_set_mark_and_alert(set, directory, index);
    }
}
