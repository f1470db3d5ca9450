#include "host/native/model/lines.h"

#include <stdlib.h>

#include "host/native/model/plants.h"
#include "host/native/model/ticks.h"
#include "host/native/model/transactions.h"

#define LINE_SHIFT 6
#define FIRST_BUCKET_BITS 10

static struct line **buckets;
static unsigned bucket_bits;
static size_t line_count;

static size_t holder_words(void)
{
    return (model.core_count + 63) / 64;
}

static void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        panic("no memory for the model's cache lines");
    return memory;
}

static struct line **bucket_of(uintptr_t number)
{
    return &buckets[number * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bucket_bits)];
}

static void insert(struct line *line)
{
    struct line **bucket = bucket_of(line->number);
    line->next_in_bucket = *bucket;
    *bucket = line;
}

static void discard(struct line *line)
{
    free(line);
}

// Starts an empty table, and hands each line of the old one to `take`.
static void replace_table(unsigned new_bits, void (*take)(struct line *line))
{
    struct line **old = buckets;
    size_t old_count = old ? BIT(bucket_bits) : 0;
    buckets = zeroed(BIT(new_bits) * sizeof(void *));
    bucket_bits = new_bits;
    for (size_t i = 0; i < old_count; i++)
        for (struct line *line = old[i], *next; line; line = next) {
            next = line->next_in_bucket;
            take(line);
        }
    free(old);
}

void lines_forget(void)
{
    transactions_forget();
    replace_table(FIRST_BUCKET_BITS, discard);
    line_count = 0;
    EACH_THREAD (thread)
        thread->watched = thread->monitored = NULL;
}

static OUT_OF_LINE struct line *add_line(uintptr_t number)
{
    if (++line_count > BIT(bucket_bits) / 2)
        replace_table(bucket_bits + 2, insert);
    struct line *line = zeroed(sizeof *line + holder_words() * sizeof line->holders[0]);
    line->number = number;
    insert(line);
    return line;
}

struct line *line_at(const void *address)
{
    uintptr_t number = (uintptr_t)address >> LINE_SHIFT;
    for (struct line *line = *bucket_of(number); line; line = line->next_in_bucket)
        if (line->number == number)
            return line;
    return add_line(number);
}

static uint64_t package_bit(const struct core *core)
{
    return BIT(core->package->index % 64);
}

static bool holds(const struct line *line, const struct core *core)
{
    return line->holders[core->index / 64] & BIT(core->index % 64);
}

static void add_holder(struct line *line, const struct core *core)
{
    if (holds(line, core))
        return;
    line->holders[core->index / 64] |= BIT(core->index % 64);
    line->holder_count++;
    line->packages |= package_bit(core);
}

// Waits for the line's earlier moves, and then for this one.
static void fetch(struct line *line, bool remote)
{
    const struct core *core = self->core;
    if (line->busy_until_ps > now_ps)
        remote = line->bound_to->package != core->package;
    double ns = remote ? plants.remote_line_ns : plants.line_ns / core->package->uncore_share;
    line->busy_until_ps = MAX(line->busy_until_ps, now_ps) + ps_from_ns(ns);
    line->bound_to = core;
    wait_until(line->busy_until_ps);
}

static void drop_holders(struct line *line)
{
    for (size_t i = 0; i < holder_words(); i++)
        line->holders[i] = 0;
    line->holder_count = 0;
    line->packages = 0;
}

void line_evict(const void *address)
{
    catch_up();
    struct line *line = line_at(address);
    drop_holders(line);
    line->evicted = true;
}

static struct line *line_to_access(const void *address)
{
    call_take_if_due();
    catch_up();
    struct line *line = line_at(address);
    if (unlikely(line->evicted)) {
        line->evicted = false;
        wait_until(now_ps + ps_from_ns(plants.memory_ns));
    }
    return line;
}

struct line *line_to_read(const void *address)
{
    struct line *line = line_to_access(address);
    const struct core *core = self->core;
    if (!holds(line, core)) {
        if (line->holder_count)
            fetch(line, !(line->packages & package_bit(core)));
        add_holder(line, core);
    }
    if (unlikely(open_transactions))
        transactions_note(line, address, false);
    return line;
}

static bool wakeup_is_lost(void)
{
    static uint64_t wakeups;
    return plants.lost_wakeup > 0 && ++wakeups % (uint64_t)plants.lost_wakeup == 0;
}

static void wake_waiters(struct line *line)
{
    for (struct thread *waiter = line->waiters; waiter; waiter = waiter->next_waiter) {
        waiter->watched = NULL;
        if (waiter->blocked == UNTIL_STORE || !wakeup_is_lost())
            timeline_resume(waiter, now_ps);
    }
    line->waiters = NULL;
}

struct line *line_to_write(const void *address)
{
    struct line *line = line_to_access(address);
    const struct core *core = self->core;
    if (line->holder_count != 1 || !holds(line, core)) {
        if (line->holder_count)
            fetch(line, line->packages != package_bit(core));
        drop_holders(line);
        add_holder(line, core);
    }
    if (unlikely(open_transactions))
        transactions_note(line, address, true);
    line->stores++;
    if (line->waiters)
        wake_waiters(line);
    return line;
}

void line_watch(struct line *line)
{
    self->watched = line;
    self->next_waiter = NULL;
    *(line->waiters ? &line->last_waiter->next_waiter : &line->waiters) = self;
    line->last_waiter = self;
}

void line_unwatch(void)
{
    struct line *line = self->watched;
    if (!line)
        return;
    struct thread *before = NULL;
    for (struct thread *waiter = line->waiters; waiter != self; waiter = waiter->next_waiter)
        before = waiter;
    *(before ? &before->next_waiter : &line->waiters) = self->next_waiter;
    if (line->last_waiter == self)
        line->last_waiter = before;
    self->watched = NULL;
}
