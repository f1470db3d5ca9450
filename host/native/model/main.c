// barebench-model: the kernel's commands on a modelled machine.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "host/native/common/native.h"
#include "host/native/model/clocks.h"
#include "host/native/model/context.h"
#include "host/native/model/dump.h"
#include "host/native/model/energy.h"
#include "host/native/model/lines.h"
#include "host/native/model/msr.h"
#include "host/native/model/part.h"
#include "host/native/model/plants.h"
#include "host/native/model/sleep.h"
#include "host/native/model/timeline.h"
#include "platform/machine.h"
#include "platform/record.h"

#define USAGE "usage: barebench-model DUMP [--plant KEY=VALUE]..."
#define MAIN_STACK_BYTES 0x800000

struct machine machine = {.platform = "model", .modelled = true, .privileged = true};

void reject(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    // It quotes the input, which must not reach a terminal as control codes.
    for (char *at = message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            *at = '?';
    fprintf(stderr, "%s\n", message);
    exit(2);
}

uint64_t machine_entropy(void)
{
    uint64_t entropy;
    if (getrandom(&entropy, sizeof entropy, 0) != sizeof entropy)
        panic("the operating system gives no random numbers");
    return entropy;
}

static void read_arguments(int count, char **arguments)
{
    if (count < 2 || count % 2 || !strncmp(arguments[1], "--", 2))
        reject(USAGE);
    dump_read(arguments[1]);
    for (int i = 2; i < count; i += 2) {
        char *equals = strchr(arguments[i + 1], '=');
        if (strcmp(arguments[i], "--plant") != 0 || !equals)
            reject(USAGE);
        *equals = '\0';
        const char *problem = plant(arguments[i + 1], equals + 1);
        if (problem)
            reject("%s", problem);
    }
}

static void build_machine(void)
{
    part_identify();
    layout_build();
    part_find_clocks();
    machine.cpu_count = model.thread_count;
    machine.tsc_hz = (uint64_t)(part.tsc_mhz * 1e6 + 0.5);
    timeline_init();
    lines_forget();
    msrs_init();
    clocks_init();
    states_init();
    heat_init();
    disturbances_init();
    jobs_init();
}

static void run(void)
{
    const char *slash = strrchr(dump.path, '/');
    record_begin("machine");
    record_text("model_dump", slash ? slash + 1 : dump.path);
    plants_record("model_plants");
    record_end();
    native_main();
    exit(0);
}

int main(int count, char **arguments)
{
    read_arguments(count, arguments);
    build_machine();
    // The process's own stack starts at a random place within a cache line,
    // which would decide which of its variables share one.
    context_jump(context_new(context_stack(MAIN_STACK_BYTES), run));
}
