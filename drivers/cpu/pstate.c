#include "drivers/cpu/pstate.h"

struct pstates pstates;
