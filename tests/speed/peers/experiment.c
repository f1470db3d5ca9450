// The peers as an experiment, so that their repeats are shuffled in among barebench's own.
#include <string.h>

#include "bench/placement.h"
#include "bench/window.h"
#include "platform/machine.h"
#include "tests/speed/peers/peer.h"

#define BATCH_US 40
#define PLACES 512
#define IMUL_CYCLES 3
#define IMULS 16

struct race {
    struct arena arena;
    struct runner {
        OWN_LINE struct own own;
        uint64_t ops, measured_ops;
    } runners[PEER_THREADS];
    const struct peer *peer;
};

bool batches_continue(struct batches *batches)
{
    uint64_t now = cpu_tsc(), took = now - batches->checked_at, most = ticks_from_us(BATCH_US);
    if (took < most / 2)
        batches->size *= 2;
    else if (took > most)
        batches->size = MAX(batches->size / 2, 1);
    batches->checked_at = now;
    return now < batches->deadline;
}

// Counts core cycles in another way than cpu_work does: by dependent multiplications.
static uint64_t clock_loop(struct arena *arena, struct own *own, struct batches *batches)
{
    (void)own;
    uint64_t cycles = 0, product = 3;
    do {
        for (uint64_t left = batches->size; left; left--)
            __asm__ volatile(".rept %c1; imul %0, %0; .endr" : "+r"(product) : "i"(IMULS));
        cycles += batches->size * IMULS * IMUL_CYCLES;
    } while (batches_continue(batches));
    arena->count += cycles;
    return cycles;
}

static const struct peer clock_peer = {.name = "clock", .loop = clock_loop};
REGISTER(peers, clock_peer);

static void load(void *argument, const struct spell *spell)
{
    struct race *race = argument;
    struct runner *runner = &race->runners[spell->worker];
    struct batches batches = {1, cpu_tsc(), spell->deadline};
    uint64_t ops = race->peer->loop(&race->arena, &runner->own, &batches);
    runner->ops += ops;
    runner->measured_ops += spell->measured ? ops : 0;
}

static struct race *set_up(const struct trial *trial)
{
    // As barebench's lock does, the peer moves to another address with each repeat.
    static struct line memory[PLACES + sizeof(struct race) / LINE_BYTES];
    struct race *race = memset(&memory[trial->seed % PLACES], 0, sizeof *race);
    race->peer = LIST_AT(peers, trial_number(trial, "peer"));
    if (race->peer->set_up)
        race->peer->set_up(&race->arena);
    for (unsigned i = 0; i < PEER_THREADS; i++)
        race->runners[i].own =
            (struct own){.node = &race->arena.nodes[i], .threads = trial_number(trial, "threads")};
    return race;
}

static void run(struct trial *trial)
{
    struct race *race = set_up(trial);
    const struct runner *runners = race->runners;
    struct window window = {.trial = trial, .load = load, .argument = race};
    if (trial_number(trial, "threads") > PEER_THREADS)
        trial_skip(trial, "the peers are set up for %d threads", PEER_THREADS);
    else if (placement_choose(trial, &window.cpus, &window.cpu_count) && window_prepare(&window) &&
             window_measure(&window)) {
        uint64_t ops = runners[0].measured_ops + runners[1].measured_ops;
        trial_set_count(trial, "ops", ops);
        trial_set(trial, "ops_per_s", (double)ops / window.seconds);
        if (race->arena.count != runners[0].ops + runners[1].ops)
            trial_fail(trial, "the peer lost updates");
    }
    window_finish(&window);
}

static const char *peer_name(size_t index)
{
    return index < LIST_SIZE(peers) ? LIST_AT(peers, index)->name : NULL;
}

static const struct param params[] = {
    {"peer", &choice_type, "tas", "The lock, or `clock` to count core cycles",
     .choice_at = peer_name},
    PLACEMENT_PARAMS,
    {0},
};

static const struct metric metrics[] = {
    {"ops", METRIC_COUNT, "ops", "Operations"},
    {"ops_per_s", METRIC_REAL, "ops/s", "Throughput"},
    {0},
};

static const struct experiment peers_experiment = {
    .name = "peers",
    .help = "Locks in a bare loop, for comparison",
    .params = params,
    .metrics = metrics,
    .windowed = true,
    .run = run,
};

REGISTER(experiments, peers_experiment);
