// The peers of `make bench`: Concurrency Kit's locks and glibc's mutex, each in
// a bare loop around the same increment that barebench's loop protects. As an
// experiment, their repeats are shuffled in among barebench's own.
#include <ck_spinlock.h>
#include <pthread.h>

#include "bench/placement.h"
#include "bench/window.h"
#include "platform/ops.h"

#define THREADS 2
#define BATCH 4096 // operations between two looks at the clock
#define PLACES 512
#define IMUL_CYCLES 3
#define IMULS 16

static const char *const peers[] = {"fas", "ticket", "anderson", "mcs",
                                    "clh", "glibc",  "clock",    NULL};
enum peer { FAS, TICKET, ANDERSON, MCS, CLH, GLIBC, CLOCK };

struct shared {
    OWN_LINE union {
        ck_spinlock_fas_t fas;
        ck_spinlock_ticket_t ticket;
        ck_spinlock_anderson_t anderson;
        ck_spinlock_mcs_t mcs;
        ck_spinlock_clh_t *clh;
        pthread_mutex_t mutex;
    } lock;
    OWN_LINE volatile uint64_t count;
    OWN_LINE ck_spinlock_anderson_thread_t slots[THREADS];
    OWN_LINE ck_spinlock_clh_t unowned;
    struct own {
        OWN_LINE ck_spinlock_mcs_context_t mcs;
        OWN_LINE ck_spinlock_clh_t clh;
        OWN_LINE ck_spinlock_clh_t *clh_in_use;
        uint64_t ops, measured_ops;
    } own[THREADS];
    enum peer peer;
};

#define PEER_LOOP(name, declaration, take, give, keep) \
    static OUT_OF_LINE uint64_t name(struct shared *shared, struct own *own, uint64_t deadline) \
    { \
        uint64_t ops = 0; \
        declaration; \
        (void)own; \
        do { \
            for (unsigned i = 0; i < BATCH; i++) { \
                take; \
                shared->count++; \
                give; \
            } \
            ops += BATCH; \
        } while (cpu_tsc() < deadline); \
        keep; \
        return ops; \
    }

PEER_LOOP(fas_loop, , ck_spinlock_fas_lock(&shared->lock.fas),
          ck_spinlock_fas_unlock(&shared->lock.fas), )
PEER_LOOP(ticket_loop, , ck_spinlock_ticket_lock(&shared->lock.ticket),
          ck_spinlock_ticket_unlock(&shared->lock.ticket), )
PEER_LOOP(anderson_loop, ck_spinlock_anderson_thread_t *slot,
          ck_spinlock_anderson_lock(&shared->lock.anderson, &slot),
          ck_spinlock_anderson_unlock(&shared->lock.anderson, slot), )
PEER_LOOP(mcs_loop, , ck_spinlock_mcs_lock(&shared->lock.mcs, &own->mcs),
          ck_spinlock_mcs_unlock(&shared->lock.mcs, &own->mcs), )
PEER_LOOP(clh_loop, ck_spinlock_clh_t *node = own->clh_in_use,
          ck_spinlock_clh_lock(&shared->lock.clh, node), ck_spinlock_clh_unlock(&node),
          own->clh_in_use = node)
PEER_LOOP(glibc_loop, , pthread_mutex_lock(&shared->lock.mutex),
          pthread_mutex_unlock(&shared->lock.mutex), )

// Counts core cycles in another way than cpu_work does: by dependent multiplications.
static uint64_t clock_loop(struct shared *shared, struct own *own, uint64_t deadline)
{
    (void)shared, (void)own;
    uint64_t cycles = 0, product = 3;
    do {
        for (unsigned i = 0; i < BATCH; i++)
            __asm__ volatile(".rept %c1; imul %0, %0; .endr" : "+r"(product) : "i"(IMULS));
        cycles += (uint64_t)BATCH * IMULS * IMUL_CYCLES;
    } while (cpu_tsc() < deadline);
    return cycles;
}

static void load(void *argument, const struct spell *spell)
{
    static uint64_t (*const loops[])(struct shared *, struct own *, uint64_t) = {
        fas_loop, ticket_loop, anderson_loop, mcs_loop, clh_loop, glibc_loop, clock_loop};
    struct shared *shared = argument;
    struct own *own = &shared->own[spell->worker];
    uint64_t ops = loops[shared->peer](shared, own, spell->deadline);
    own->ops += ops;
    own->measured_ops += spell->measured ? ops : 0;
}

static void set_up(struct shared *shared, enum peer peer)
{
    *shared = (struct shared){.peer = peer};
    if (peer == ANDERSON)
        ck_spinlock_anderson_init(&shared->lock.anderson, shared->slots, THREADS);
    if (peer == CLH)
        ck_spinlock_clh_init(&shared->lock.clh, &shared->unowned);
    if (peer == GLIBC)
        pthread_mutex_init(&shared->lock.mutex, NULL);
    for (unsigned i = 0; i < THREADS; i++)
        shared->own[i].clh_in_use = &shared->own[i].clh;
}

static void run(struct trial *trial)
{
    // As barebench's lock does, the peer moves to another address with each repeat.
    static struct {
        OWN_LINE char bytes[(size_t)PLACES * LINE_BYTES + sizeof(struct shared)];
    } memory;
    struct shared *shared = (void *)&memory.bytes[trial->seed % PLACES * LINE_BYTES];
    set_up(shared, trial_number(trial, "peer"));

    struct window window = {.trial = trial, .load = load, .argument = shared};
    if (trial_number(trial, "threads") > THREADS)
        trial_skip(trial, "the peers are set up for %d threads", THREADS);
    else if (placement_choose(trial, &window.cpus, &window.cpu_count) && window_prepare(&window) &&
             window_measure(&window)) {
        uint64_t ops = shared->own[0].measured_ops + shared->own[1].measured_ops;
        trial_set(trial, "ops_per_s", (double)ops / window.seconds);
        if (shared->peer != CLOCK && shared->count != shared->own[0].ops + shared->own[1].ops)
            trial_fail(trial, "the peer lost updates");
    }
    window_finish(&window);
}

static const struct param params[] = {
    {"peer", &choice_type, "fas", "The lock, or `clock` to count core cycles", .choices = peers},
    {"copy", &count_type, "1", "Changes nothing: two copies show the noise", .min = 1, .max = 2},
    PLACEMENT_PARAMS,
    {0},
};

static const struct metric metrics[] = {{"ops_per_s", METRIC_REAL, "ops/s", "Throughput"}, {0}};

static const struct experiment peers_experiment = {
    .name = "peers",
    .help = "Other people's locks, for comparison",
    .params = params,
    .metrics = metrics,
    .windowed = true,
    .run = run,
};

REGISTER(experiments, peers_experiment);
