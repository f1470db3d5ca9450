#include "locks/wait.h"

bool waiter_wakes(const struct waiter *self)
{
    return self->wakes;
}
