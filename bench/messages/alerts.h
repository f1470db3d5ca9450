// The interface of alert-on-update (R. Fuchs, "Hardware Transactional Memory and
// Message Passing", 2014, chapter 4), on inter-processor interrupts.
//
// After alert_start and alert_monitor, a store to the line that is followed by
// alert_notify makes the handler run. An alert first does what alert_end does,
// so the handler is never re-entered. An alert may be spurious.
#pragma once

#include "platform/alert_ipi.h"

#define ALERT_CONTEXTS_MAX 64
#define ALERT_LINES_MAX 1024
#define ALERT_BUCKETS 64

// A processor that takes alerts.
struct alert_context {
    OWN_LINE word_t armed; // whoever clears it owes the interrupt
    unsigned cpu;

    // Only that processor uses the rest.
    OWN_LINE struct alert_directory *directory;
    uint64_t bit;
    void (*handler)(void *argument); // NULL while alerts are off
    void *argument;
    unsigned line_count;
    uintptr_t lines[ALERT_LINES_MAX];
};

// Who monitors what. Zeroed memory is an empty one. Lines that share a bucket
// cause each other spurious alerts.
struct alert_directory {
    struct {
        OWN_LINE word_t contexts; // a bit for each
    } buckets[ALERT_BUCKETS];
    struct alert_context *contexts[ALERT_CONTEXTS_MAX];
    unsigned context_count;
};

// Before the job, on a zeroed context; one for each processor. False if the directory is full.
bool alert_join(struct alert_directory *directory, struct alert_context *context, unsigned cpu);

// These four are for the context's own processor. No alert comes in the middle of one.
void alert_start(struct alert_context *context, void (*handler)(void *argument), void *argument);
// False if alerts are off, or the set is full. A store that came before is not
// reported, so the caller looks at the line afterwards.
bool alert_monitor(struct alert_context *context, const void *address);
void alert_release(struct alert_context *context, const void *address);
void alert_end(struct alert_context *context);

// For whoever has stored to the line, or has seen it change.
void alert_notify(struct alert_directory *directory, const void *address);
