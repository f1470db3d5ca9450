// Included ahead of a lock's file, this registers the lock again as VARIANT_NAME, with changes:
//
//   BARED      see bared.h
//   FENCED     the section's load waits until the lock is really held
//   UNCOUNTED  the loop counts no runs, and so with empty sections it ends no batch early
#pragma once

#include "locks/section.h"

#ifdef FENCED
#define data_read(data) (__builtin_ia32_lfence(), data_read(data))
#endif

#ifdef UNCOUNTED
#define run_continues(count, end) true
#define runs_note(runs, end, count) (void)(count)
#endif

#ifdef BARED
#include "tests/speed/bared.h"
#endif

#include "locks/define.h"

// The lock's own reads stay as they are.
#undef data_read

#pragma GCC diagnostic ignored "-Woverride-init"
#undef DEFINE_LOOPS
#define DEFINE_LOOPS(...) \
    DEFINE_OWN_LOOPS; \
    DEFINE_TYPE(__VA_ARGS__, .name = VARIANT_NAME)
