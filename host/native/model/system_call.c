#include "platform/system_call.h"

#include "host/native/model/plants.h"
#include "host/native/model/timeline.h"

bool system_call_timed(void (*service)(const void *argument), const void *argument, uint64_t *ticks)
{
    uint64_t start = cpu_tsc();
    spend(plants.syscall_cycles / 2);
    service(argument);
    spend(plants.syscall_cycles / 2);
    *ticks = cpu_tsc() - start;
    return true;
}
