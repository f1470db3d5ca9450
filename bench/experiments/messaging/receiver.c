// The receiver: it checks each message, and either waits for the next or works meanwhile.
#include "bench/experiments/messaging/exchange.h"
#include "locks/waiting/mwait.h"

// Work between two looks at whether the spell is over, where nothing else interrupts it.
#define STRETCH_CYCLES 4096

static void note_fault(struct receiver *self, const char *what, unsigned channel,
                       const struct message *message, uint64_t expected)
{
    if (self->fault.what)
        return;
    self->fault.what = what;
    self->fault.sender = message->words[MESSAGE_SENDER];
    self->fault.channel = channel;
    self->fault.expected = expected;
    self->fault.found = message->words[MESSAGE_SEQUENCE];
}

void receiver_deliver(void *argument, unsigned channel, const struct message *message)
{
    struct exchange *exchange = argument;
    struct receiver *self = &exchange->receiver;
    uint64_t sender = message->words[MESSAGE_SENDER], sequence = message->words[MESSAGE_SEQUENCE];
    if (unlikely(sender >= exchange->sender_count)) {
        if (sender == MESSAGE_STOP)
            word_store(&self->stopped, true, RELAXED);
        else
            note_fault(self, "damaged", channel, message, 0);
        return;
    }
    struct correspondent *from = &self->from[sender];
    uint64_t expected = from->sequences[channel] + 1;
    if (unlikely(sequence != expected))
        note_fault(self, sequence > expected ? "lost or overtaken" : "doubled or late", channel,
                   message, expected);
    from->sequences[channel] = sequence;
    from->received++;
    if (message->words[MESSAGE_ANSWER_AT])
        from->answer_at = message->words[MESSAGE_ANSWER_AT];
    if (from->answer_at && from->received >= from->answer_at) {
        from->answer_at = 0;
        // A sender awaits each answer, so there is room.
        uint64_t read;
        struct message answer = {{[MESSAGE_SEQUENCE] = ++from->answers}};
        channel_send(from->answer_channel, &answer, &read);
    }
}

ALWAYS_INLINE bool stopped(const struct exchange *exchange)
{
    return word_load(&exchange->receiver.stopped, RELAXED);
}

static bool by_alerts(const struct exchange *exchange)
{
    return exchange->way == WAY_ALERT || exchange->way == WAY_WATCHER;
}

static void poll_tightly(struct exchange *exchange)
{
    const struct wait_set *set = &exchange->set;
    while (!stopped(exchange)) {
        if (set->count == 1) {
            uint64_t empty;
            const word_t *next = channel_next(wait_set_channel(set, 0), &empty);
            while (word_load(next, RELAXED) == empty)
                cpu_spin(next, empty, RELAX_NONE);
        }
        wait_set_poll(set);
    }
}

static void await_marks(struct exchange *exchange)
{
    const word_t *summary = &exchange->set.summary;
    while (!stopped(exchange)) {
        if (word_load(summary, RELAXED))
            wait_set_take_marked(&exchange->set);
        else if (exchange->way != WAY_MWAIT)
            cpu_spin(summary, 0, RELAX_NONE);
        else if (exchange->sleep_needs_ipi)
            cpu_sleep_in(exchange->sleep, summary, 0);
        else
            mwait_on_word(exchange->sleep, summary, 0);
    }
}

static void wait_for_messages(struct exchange *exchange)
{
    if (by_alerts(exchange))
        while (!stopped(exchange))
            cpu_spin(&exchange->receiver.stopped, false, RELAX_NONE);
    else if (exchange->way == WAY_POLL)
        poll_tightly(exchange);
    else
        await_marks(exchange);
}

// These return the cycles of work that they did.

static uint64_t work_until(const word_t *flag)
{
    uint64_t cycles = 0, chain = 0;
    for (; !word_load(flag, RELAXED); cycles += STRETCH_CYCLES)
        chain = cpu_work(chain, STRETCH_CYCLES);
    return cycles;
}

ALWAYS_INLINE uint64_t work_and_look(struct exchange *exchange, bool at_summary)
{
    struct wait_set *set = &exchange->set;
    uint64_t interval = exchange->interval, cycles = 0, chain = 0;
    uint64_t looks = MAX(STRETCH_CYCLES / interval, 1);
    for (; !stopped(exchange); cycles += looks * interval) {
        for (uint64_t look = 0; look < looks; look++) {
            chain = cpu_work(chain, interval);
            if (!at_summary)
                wait_set_poll(set);
            else if (unlikely(word_load(&set->summary, RELAXED)))
                wait_set_take_marked(set);
        }
    }
    return cycles;
}

static uint64_t work_between_messages(struct exchange *exchange)
{
    if (by_alerts(exchange))
        return work_until(&exchange->receiver.stopped);
    return exchange->way == WAY_POLL ? work_and_look(exchange, false)
                                     : work_and_look(exchange, true);
}

void receiver_run(struct exchange *exchange, const struct spell *spell)
{
    struct receiver *self = &exchange->receiver;
    word_store(&self->stopped, false, RELAXED);
    uint64_t alerts = word_load(cpu_alerts_taken(), RELAXED), start = cpu_tsc(), cycles = 0;
    if (by_alerts(exchange))
        wait_set_serve_by_alerts(&exchange->set);
    if (exchange->busy)
        cycles = work_between_messages(exchange);
    else
        wait_for_messages(exchange);
    if (spell->measured) {
        self->progress.ticks += cpu_tsc() - start;
        self->progress.cycles += cycles;
        self->alerts += word_load(cpu_alerts_taken(), RELAXED) - alerts;
    }
    if (by_alerts(exchange))
        alert_end(&exchange->alerts);
    word_store(&exchange->spells_over, ++self->spells, RELEASE);
}

void receiver_work_undisturbed(struct exchange *exchange)
{
    uint64_t start = cpu_tsc();
    exchange->receiver.undisturbed.cycles = work_until(&exchange->time_is_up);
    exchange->receiver.undisturbed.ticks = cpu_tsc() - start;
}
