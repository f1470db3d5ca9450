// AVX frequency licences. A core has none unless their delays are planted.
#pragma once

#include "host/native/model/model.h"

#pragma GCC visibility push(hidden)

// What the core's licence takes off its clock.
double license_offset_mhz(const struct core *core);

// How many times longer everything takes while the core waits for level 1.
double license_slowdown(const struct core *core);

// The thread's cycles at a level, or while throttled.
enum { LICENSE_LEVELS = 3, LICENSE_THROTTLED = LICENSE_LEVELS };
uint64_t license_cycles(struct thread *thread, unsigned level);

// The floating-point operations that it has done at a width. An FMA is two.
uint64_t vector_operations(const struct thread *thread, unsigned width);

#pragma GCC visibility pop
