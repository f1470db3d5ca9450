#include "bench/messages/alerts.h"

#include "bench/messages/bit_set.h"

#define LINE_SHIFT 6

static uintptr_t line_of(const void *address)
{
    return (uintptr_t)address >> LINE_SHIFT;
}

static word_t *bucket_of(struct alert_directory *directory, uintptr_t line)
{
    uint64_t hash = line * UINT64_C(0x9E3779B97F4A7C15);
    return &directory->buckets[(hash >> 32) % ALERT_BUCKETS].contexts;
}

bool alert_join(struct alert_directory *directory, struct alert_context *context, unsigned cpu)
{
    if (directory->context_count == ALERT_CONTEXTS_MAX)
        return false;
    context->cpu = cpu;
    context->directory = directory;
    context->bit = BIT(directory->context_count);
    directory->contexts[directory->context_count++] = context;
    return true;
}

static void take_interrupt(void *argument)
{
    struct alert_context *context = argument;
    void (*handler)(void *) = context->handler;
    if (!handler)
        return;
    alert_end(context);
    handler(context->argument);
}

void alert_start(struct alert_context *context, void (*handler)(void *argument), void *argument)
{
    bool admitted = cpu_hold_interrupts();
    context->handler = handler;
    context->argument = argument;
    cpu_set_alert_handler(take_interrupt, context);
    word_store(&context->armed, true, SEQ_CST);
    cpu_admit_interrupts(admitted);
}

// line_count if it is not there.
static unsigned place_of(const struct alert_context *context, uintptr_t line)
{
    unsigned place = 0;
    while (place < context->line_count && context->lines[place] != line)
        place++;
    return place;
}

bool alert_monitor(struct alert_context *context, const void *address)
{
    bool admitted = cpu_hold_interrupts();
    unsigned place = place_of(context, line_of(address));
    bool possible = context->handler && place < ALERT_LINES_MAX;
    if (possible && place == context->line_count) {
        context->lines[context->line_count++] = line_of(address);
        // Pairs with the fence in alert_notify: either that sees this bit, or
        // our caller sees the store.
        bits_set(bucket_of(context->directory, line_of(address)), context->bit);
    }
    cpu_admit_interrupts(admitted);
    return possible;
}

void alert_release(struct alert_context *context, const void *address)
{
    bool admitted = cpu_hold_interrupts();
    unsigned place = place_of(context, line_of(address));
    if (place < context->line_count) {
        context->lines[place] = context->lines[--context->line_count];
        word_t *bucket = bucket_of(context->directory, line_of(address));
        bool still_needed = false;
        for (unsigned i = 0; i < context->line_count; i++)
            still_needed |= bucket_of(context->directory, context->lines[i]) == bucket;
        if (!still_needed)
            bits_clear(bucket, context->bit);
    }
    cpu_admit_interrupts(admitted);
}

// `armed` may stay set: no bucket leads a notifier to it, and an interrupt that
// is already on its way finds no handler.
void alert_end(struct alert_context *context)
{
    bool admitted = cpu_hold_interrupts();
    context->handler = NULL;
    while (context->line_count)
        bits_clear(bucket_of(context->directory, context->lines[--context->line_count]),
                   context->bit);
    cpu_admit_interrupts(admitted);
}

void alert_notify(struct alert_directory *directory, const void *address)
{
    memory_fence();
    uint64_t monitoring = word_load(bucket_of(directory, line_of(address)), SEQ_CST);
    for (; monitoring; monitoring &= monitoring - 1) {
        struct alert_context *context = directory->contexts[__builtin_ctzll(monitoring)];
        if (word_swap(&context->armed, false, SEQ_CST))
            cpu_send_alert(context->cpu);
    }
}
