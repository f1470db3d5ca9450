#pragma once

#include "locks/wait.h"

// One MONITOR and MWAIT, unless the word has left `seen`.
void mwait_on_word(struct idle_method method, const word_t *word, uint64_t seen);

// Sleeps once in a C-state, until the word may have changed.
void sleep_on_word(const struct wait_setup *setup, struct idle_method method, const word_t *word,
                   uint64_t seen);
