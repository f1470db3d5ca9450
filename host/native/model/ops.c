// The operations of platform/ops.h that keep a processor awake.
#include "host/native/model/lines.h"
#include "host/native/model/plants.h"
#include "host/native/model/sleep.h"
#include "host/native/model/ticks.h"
#include "host/native/model/transactions.h"

#define ACCESS_CYCLES 1 // of a plain load or store that hits

uint64_t word_load(const word_t *word, enum order order)
{
    (void)order;
    NOTE_POSITION();
    line_to_read(word);
    uint64_t value = word->value;
    spend(ACCESS_CYCLES);
    return value;
}

void word_store(word_t *word, uint64_t value, enum order order)
{
    NOTE_POSITION();
    line_to_write(word);
    word->value = value;
    spend(order == SEQ_CST ? plants.atomic_cycles : ACCESS_CYCLES);
}

uint64_t word_load_part(const word_t *word, unsigned at, unsigned bytes, enum order order)
{
    uint64_t whole = word_load(word, order);
    NOTE_POSITION();
    return bits(whole, 8 * (at + bytes) - 1, 8 * at);
}

void word_store_part(word_t *word, unsigned at, unsigned bytes, uint64_t value, enum order order)
{
    NOTE_POSITION();
    line_to_write(word);
    word->value = with_bits(word->value, 8 * (at + bytes) - 1, 8 * at, value);
    spend(order == SEQ_CST ? plants.atomic_cycles : ACCESS_CYCLES);
}

// The model has no transfers in the background, so the line comes when it is written.
void word_prefetch_to_write(const word_t *word)
{
    (void)word;
    NOTE_POSITION();
    spend(ACCESS_CYCLES);
}

static uint64_t exchange(word_t *word, uint64_t value)
{
    uint64_t old = word->value;
    word->value = value;
    spend(plants.atomic_cycles);
    return old;
}

uint64_t word_swap(word_t *word, uint64_t value, enum order order)
{
    (void)order;
    NOTE_POSITION();
    line_to_write(word);
    return exchange(word, value);
}

uint64_t word_swap_part(word_t *word, unsigned at, unsigned bytes, uint64_t value, enum order order)
{
    (void)order;
    NOTE_POSITION();
    line_to_write(word);
    unsigned low = 8 * at, high = low + 8 * bytes - 1;
    return bits(exchange(word, with_bits(word->value, high, low, value)), high, low);
}

bool word_set_bit(word_t *word, unsigned bit, enum order order)
{
    (void)order;
    NOTE_POSITION();
    line_to_write(word);
    return exchange(word, word->value | BIT(bit)) & BIT(bit);
}

uint64_t word_add(word_t *word, uint64_t amount, enum order order)
{
    (void)order;
    NOTE_POSITION();
    line_to_write(word);
    return exchange(word, word->value + amount);
}

// As on x86, an exchange that fails takes the line all the same.
uint64_t word_cas(word_t *word, uint64_t expected, uint64_t desired, enum order order)
{
    (void)order;
    NOTE_POSITION();
    line_to_write(word);
    return exchange(word, word->value == expected ? desired : word->value);
}

void memory_fence(void)
{
    NOTE_POSITION();
    spend(plants.atomic_cycles);
}

void cpu_flush_line(const word_t *word)
{
    NOTE_POSITION();
    line_to_read(word);
    spend(2 * plants.atomic_cycles);
}

uint64_t data_read(const uint64_t *data)
{
    NOTE_POSITION();
    line_to_read(data);
    uint64_t value = *data;
    spend(ACCESS_CYCLES);
    return value;
}

void data_write(uint64_t *data, uint64_t value)
{
    NOTE_POSITION();
    line_to_write(data);
    *data = value;
    spend(ACCESS_CYCLES);
}

uint64_t cpu_tsc(void)
{
    NOTE_POSITION();
    spend(plants.tsc_cycles);
    return ticks_from_ps(now_ps + ahead_ps) + self->tsc_offset;
}

// How much longer work takes for what the core's other threads do as it starts.
static double sibling_factor(void)
{
    double slowdown = 0;
    if (likely(plants.sibling_slowdown + plants.sibling_pause_slowdown <= 0))
        return 1;
    catch_up();
    for (const struct thread *other = self->core->threads; other; other = other->next_in_core) {
        if (other != self && other->state == WORKING)
            slowdown = MAX(slowdown, plants.sibling_slowdown);
        if (other != self && other->state == PAUSING)
            slowdown = MAX(slowdown, plants.sibling_pause_slowdown);
    }
    return 1 + slowdown;
}

uint64_t cpu_work(uint64_t chain, uint64_t cycles)
{
    NOTE_POSITION();
    double taken = (double)cycles * work_noise() * sibling_factor();
    if (unlikely(self->alert.handler))
        alert_spend(taken);
    else if (likely(self->tick_ps == NEVER))
        spend(taken);
    else
        tick_spend(taken);
    return chain + cycles * WORK_STEP;
}

static enum state state_of(enum relax relax)
{
    return relax == RELAX_PAUSE ? PAUSING : WORKING;
}

static void spin(const word_t *word, uint64_t seen, enum relax relax, uint64_t deadline)
{
    if (unlikely(open_transactions) && relax == RELAX_PAUSE)
        transaction_interrupt();
    // One turn of the loop passes in any case.
    spend(relax == RELAX_PAUSE ? plants.pause_cycles : ACCESS_CYCLES);
    tick_take_if_due();
    catch_up();
    if (word->value != seen)
        return;
    line_watch(line_at(word));
    thread_enter(self, state_of(relax));
    self->blocked = UNTIL_STORE;
    timeline_block(MIN(time_of_tsc(deadline), next_interrupt_ps()));
    self->blocked = NOT_BLOCKED;
    thread_enter(self, WORKING);
    line_unwatch();
    tick_take_if_due();
}

void cpu_spin(const word_t *word, uint64_t seen, enum relax relax)
{
    NOTE_POSITION();
    spin(word, seen, relax, UINT64_MAX);
}

void cpu_spin_until(const word_t *word, uint64_t seen, enum relax relax, uint64_t deadline)
{
    NOTE_POSITION();
    spin(word, seen, relax, deadline);
}

void cpu_delay(uint64_t ticks, enum relax relax)
{
    NOTE_POSITION();
    catch_up();
    for (uint64_t end_ps = now_ps + ps_from_ticks(ticks); now_ps < end_ps; catch_up()) {
        thread_enter(self, state_of(relax));
        wait_until(MAX(now_ps, MIN(end_ps, self->tick_ps)));
        thread_enter(self, WORKING);
        tick_take_if_due();
    }
    spend(ACCESS_CYCLES);
}

// Only a stall opens a gap, so the readings between two stalls are left out.
uint64_t cpu_watch_tsc(uint64_t *latest, uint64_t gap, uint64_t deadline)
{
    NOTE_POSITION();
    uint64_t before = *latest;
    for (;;) {
        spend(plants.tsc_cycles);
        tick_take_if_due();
        catch_up();
        *latest = ticks_from_ps(now_ps) + self->tsc_offset;
        if (*latest - before >= gap || *latest >= deadline)
            return *latest - before;
        uint64_t start_ps = now_ps, end_ps = MIN(time_of_tsc(deadline), self->tick_ps);
        self->blocked = UNTIL_STALL;
        timeline_block(end_ps);
        self->blocked = NOT_BLOCKED;
        bool stalled = stalled_since_ps >= start_ps && stalled_since_ps < now_ps;
        before = ticks_from_ps(stalled ? stalled_since_ps : now_ps) + self->tsc_offset;
    }
}
