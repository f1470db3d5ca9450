// RTM. A transaction writes in place and keeps what it overwrote. In a conflict
// the later access wins, as on Intel's processors.
#pragma once

#include "host/native/model/lines.h"

#pragma GCC visibility push(hidden)

extern unsigned open_transactions;

// The running thread is about to access the word: aborts the transactions that
// this conflicts with, and adds the line to the thread's own.
void transactions_note(struct line *line, const void *address, bool writing);

// Aborts the running thread's transaction, if it has one, with no cause given.
void transaction_interrupt(void);

// The same for every thread. Each notices in transaction_resume.
void transactions_interrupt_all(void);

// The running thread has been away. Does not return if its transaction was aborted meanwhile.
void transaction_resume(void);

// Drops the transactions of abandoned tasks.
void transactions_forget(void);

#pragma GCC visibility pop
