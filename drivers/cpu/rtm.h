// Whether transactions really work, and a tally of how they end.
#pragma once

#include "platform/transaction.h"

// Why no transaction can commit here; NULL if one has, on every processor.
// Processor 0 makes the first call, outside a task.
const char *rtm_unusable(void);

enum rtm_ending { RTM_COMMIT, RTM_EXPLICIT, RTM_CONFLICT, RTM_CAPACITY, RTM_OTHER, RTM_ENDINGS };

// A status can name several causes. The first of these stands for it.
ALWAYS_INLINE enum rtm_ending rtm_ending_of(uint32_t status)
{
    if (likely(status == TRANSACTION_COMMITTED))
        return RTM_COMMIT;
    if (status & XABORT_EXPLICIT)
        return RTM_EXPLICIT;
    if (status & XABORT_CAPACITY)
        return RTM_CAPACITY;
    return status & XABORT_CONFLICT ? RTM_CONFLICT : RTM_OTHER;
}
