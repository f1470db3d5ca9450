#include "host/native/model/transactions.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include "host/native/model/msr.h"
#include "host/native/model/plants.h"
#include "host/native/model/sleep.h"
#include "host/native/model/ticks.h"
#include "platform/memory.h"
#include "platform/transaction.h"

#define MSR_TSX_FORCE_ABORT 0x10F
#define MSR_TSX_CTRL 0x122
#define STATUS_CONFLICT 0x6 // with the hint that a retry may succeed
#define STATUS_CAPACITY 0x8

struct access {
    struct line *line;
    uint64_t *written; // NULL for a read
    uint64_t old;
};

static struct transaction {
    enum { NONE, OPEN, ABORTED } stage;
    uint32_t status;
    jmp_buf fallback;
    uint64_t begun, ends_ps;
    struct access *log;
    size_t logged, room;
    unsigned lines_read, lines_written;
} * transactions; // by thread

unsigned open_transactions;

static void empty_log(struct transaction *transaction, bool undo)
{
    while (transaction->logged) {
        const struct access *access = &transaction->log[--transaction->logged];
        access->line->transactional--;
        if (undo && access->written)
            *access->written = access->old;
    }
}

static void doom(struct thread *thread, uint32_t status)
{
    struct transaction *transaction = &transactions[thread->index];
    if (transaction->stage != OPEN)
        return;
    empty_log(transaction, true);
    transaction->stage = ABORTED;
    transaction->status = status;
    thread->work_cycles = 0;
}

void transaction_resume(void)
{
    if (transactions[self->index].stage == ABORTED)
        _longjmp(transactions[self->index].fallback, 1);
}

static void abort_own(uint32_t status)
{
    if (!open_transactions)
        return;
    doom(self, status);
    transaction_resume();
}

void transaction_interrupt(void)
{
    abort_own(0);
}

void transactions_interrupt_all(void)
{
    EACH_THREAD (thread) {
        if (transactions[thread->index].stage == OPEN) {
            doom(thread, 0);
            timeline_resume(thread, now_ps);
        }
    }
}

void transactions_forget(void)
{
    for (unsigned i = 0; open_transactions && i < model.thread_count; i++) {
        empty_log(&transactions[i], true);
        transactions[i].stage = NONE;
    }
    open_transactions = 0;
}

static bool has_touched(const struct transaction *transaction, const struct line *line,
                        bool by_writing)
{
    for (size_t i = transaction->logged; line->transactional && i--;)
        if (transaction->log[i].line == line && (transaction->log[i].written || !by_writing))
            return true;
    return false;
}

static void add_to_log(struct transaction *transaction, struct access access)
{
    if (transaction->logged == transaction->room) {
        transaction->room = 2 * transaction->room + 64;
        struct access *log = realloc(transaction->log, transaction->room * sizeof access);
        if (!log)
            panic("no memory for the model's transactions");
        transaction->log = log;
    }
    transaction->log[transaction->logged++] = access;
    access.line->transactional++;
}

void transactions_note(struct line *line, const void *address, bool writing)
{
    for (unsigned i = 0; line->transactional && i < model.thread_count; i++) {
        if (i != self->index && has_touched(&transactions[i], line, !writing)) {
            doom(&model.threads[i], STATUS_CONFLICT);
            timeline_resume(&model.threads[i], now_ps);
        }
    }
    struct transaction *own = &transactions[self->index];
    if (own->stage != OPEN)
        return;
    bool known = has_touched(own, line, writing);
    if (!known && (writing ? ++own->lines_written > plants.rtm_write_lines
                           : ++own->lines_read > plants.rtm_read_lines))
        abort_own(STATUS_CAPACITY);
    uint64_t *word = (uint64_t *)address;
    if (writing || !known)
        add_to_log(own, (struct access){line, writing ? word : NULL, *word});
}

static bool aborts_at_once(struct transaction *transaction)
{
    uint64_t every = (uint64_t)plants.rtm_abort_every;
    return (every && ++transaction->begun % every == 0) ||
           has_feature(self, (struct feature){7, EDX, 11}) ||
           (msr_dumped_or(self, MSR_TSX_CTRL, 0) | msr_dumped_or(self, MSR_TSX_FORCE_ABORT, 0)) & 1;
}

// Whatever the thread was waiting in is over.
static uint32_t fall_back(struct transaction *transaction)
{
    transaction->stage = NONE;
    open_transactions--;
    self->blocked = NOT_BLOCKED;
    line_unwatch();
    if (self->state != WORKING)
        thread_enter(self, WORKING);
    spend(plants.rtm_abort_cycles);
    tick_take_if_due();
    return transaction->status;
}

uint32_t transaction_run(void (*body)(void *argument), void *argument)
{
    NOTE_POSITION();
    if (!has_feature(self, (struct feature){7, EBX, 11}) &&
        !has_feature(self, (struct feature){7, EDX, 11}))
        jobs_fault(SIGILL);
    if (!transactions)
        transactions = mem_require(model.thread_count * sizeof *transactions);
    tick_take_if_due();
    catch_up();
    if (transactions[self->index].stage != NONE)
        panic("the model has no nested transactions");
    if (_setjmp(transactions[self->index].fallback))
        return fall_back(&transactions[self->index]);

    struct transaction *own = &transactions[self->index];
    own->stage = OPEN;
    own->lines_read = own->lines_written = 0;
    own->ends_ps = plants.rtm_longest_ns > 0 ? now_ps + ps_from_ns(plants.rtm_longest_ns) : NEVER;
    open_transactions++;
    if (aborts_at_once(own))
        abort_own(0);
    body(argument);
    catch_up();
    if (now_ps >= MIN(own->ends_ps, self->tick_ps))
        abort_own(0);
    empty_log(own, false);
    own->stage = NONE;
    open_transactions--;
    spend(plants.rtm_commit_cycles);
    return TRANSACTION_COMMITTED;
}

void transaction_abort(uint8_t code)
{
    NOTE_POSITION();
    catch_up();
    abort_own((uint32_t)code << 24 | 1);
}

void transaction_linger(uint64_t turns)
{
    NOTE_POSITION();
    catch_up();
    uint64_t ends_ps = open_transactions ? transactions[self->index].ends_ps : NEVER;
    double allowed = (double)(MAX(ends_ps, now_ps) - now_ps) / self->core->ps_per_cycle;
    tick_spend(MIN((double)turns, allowed));
    if (allowed < (double)turns)
        transaction_interrupt();
}

void memory_drain(void)
{
    NOTE_POSITION();
    spend(plants.atomic_cycles);
}

void memory_evict(const void *address)
{
    NOTE_POSITION();
    line_evict(address);
    spend(plants.atomic_cycles);
}
