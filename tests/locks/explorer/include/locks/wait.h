// Takes the place of locks/wait.h. No explored waiter only spins, so wait_toward would never use
// its mask. Here it waits as long as a spin does, and a wrong mask shows as a deadlock.
#pragma once

#include_next "locks/wait.h"

uint64_t explored_wait_toward(struct waiter *self, const word_t *word, uint64_t seen, uint64_t mask,
                              uint64_t wanted);

#define wait_toward(self, word, seen, mask, wanted, place) \
    ((void)(place), explored_wait_toward(self, word, seen, mask, wanted))
