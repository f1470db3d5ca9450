// The peer of a channel's round trip: two of Concurrency Kit's single-producer
// rings, there and back, in a bare loop that only counts.
#include <ck_ring.h>

#include "bench/placement.h"
#include "bench/window.h"
#include "platform/ops.h"

#define SLOTS 32
#define BATCH 64 // round trips between two looks at the clock

struct ring {
    OWN_LINE ck_ring_t ring;
    OWN_LINE ck_ring_buffer_t buffer[SLOTS];
};

struct rings {
    struct ring there, back;
    OWN_LINE uint64_t round_trips;
};

ALWAYS_INLINE void put(struct ring *ring, void *value)
{
    while (!ck_ring_enqueue_spsc(&ring->ring, ring->buffer, value))
        continue;
}

ALWAYS_INLINE void *take(struct ring *ring)
{
    void *value;
    while (!ck_ring_dequeue_spsc(&ring->ring, ring->buffer, &value))
        continue;
    return value;
}

static void load(void *argument, const struct spell *spell)
{
    struct rings *rings = argument;
    if (!spell->worker) {
        for (void *value; (value = take(&rings->there));)
            put(&rings->back, value);
        return;
    }
    do {
        for (unsigned i = 0; i < BATCH; i++) {
            put(&rings->there, rings);
            take(&rings->back);
        }
        rings->round_trips += spell->measured ? BATCH : 0;
    } while (cpu_tsc() < spell->deadline);
    put(&rings->there, NULL);
}

static void run(struct trial *trial)
{
    struct rings *rings = trial_alloc(trial, ANY_NODE, sizeof *rings);
    if (!rings)
        return;
    ck_ring_init(&rings->there.ring, SLOTS);
    ck_ring_init(&rings->back.ring, SLOTS);
    struct window window = {.trial = trial, .load = load, .argument = rings};
    if (trial_number(trial, "threads") != 2)
        trial_skip(trial, "a pair of rings is for 2 threads");
    else if (placement_choose(trial, &window.cpus, &window.cpu_count) && window_prepare(&window) &&
             window_measure(&window))
        trial_set(trial, "messages_per_s", (double)rings->round_trips / window.seconds);
    window_finish(&window);
}

static const struct param params[] = {
    {"copy", &count_type, "1", "Changes nothing: two copies show the noise", .min = 1, .max = 2},
    PLACEMENT_PARAMS,
    {0},
};

static const struct metric metrics[] = {{"messages_per_s", METRIC_REAL, "1/s", "Round trips"}, {0}};

static const struct experiment ring_peer = {
    .name = "ring-peer",
    .help = "Round trips over Concurrency Kit's rings, for comparison",
    .params = params,
    .metrics = metrics,
    .windowed = true,
    .run = run,
};
REGISTER(experiments, ring_peer);
