#include "tests/locks/explorer/memory.h"

#include <string.h>

#include "tests/locks/explorer/schedule.h"
#include "tests/locks/explorer/search.h"
#include "tests/locks/explorer/store_buffer.h"

#define ARENA_WORDS 16384
#define OUTSIDE_WORDS 64

// For each thread, how many of its releases are known to have happened, plus one.
typedef union {
    uint16_t of[THREADS_MAX];
    uint64_t all;
} vector_t;

// What is known of one word.
struct shadow {
    uint64_t *address; // NULL until it is touched
    uint64_t original, hash;
    bool changed;           // since its hash was made
    vector_t released;      // what an acquiring load of it learns
    vector_t written, read; // its data accesses
};

void (*on_atomic_step)(void);
bool words_lie_anywhere;

static OWN_LINE uint64_t arena[ARENA_WORDS];
static struct shadow shadows[ARENA_WORDS + OUTSIDE_WORDS], *touched[ARRAY_SIZE(shadows)];
static struct shadow *changed[ARRAY_SIZE(shadows)];
static size_t used_words, touched_count, changed_count;
static uint64_t arena_hash;
static vector_t known[THREADS_MAX];
static bool accessed_data[THREADS_MAX]; // since its last release

void memory_start(void)
{
    memory_rewind();
    memset(arena, 0, sizeof arena);
    used_words = 0;
}

void *memory_alloc(size_t bytes)
{
    void *memory = &arena[used_words];
    used_words += (bytes + LINE_BYTES - 1) / LINE_BYTES * (LINE_BYTES / sizeof *arena);
    if (used_words > ARENA_WORDS)
        panic("the lock needs more memory than the explorer has");
    return memory;
}

void memory_rewind(void)
{
    while (touched_count) {
        struct shadow *shadow = touched[--touched_count];
        *shadow->address = shadow->original;
        *shadow = (struct shadow){0};
    }
    arena_hash = changed_count = 0;
    for (unsigned thread = 0; thread < THREADS_MAX; thread++) {
        known[thread].all = 0;
        known[thread].of[thread] = 1;
        accessed_data[thread] = false;
    }
}

static void rehash(struct shadow *shadow)
{
    uint64_t hash = hash_with((uintptr_t)shadow->address, *shadow->address);
    hash = hash_with(hash, shadow->released.all);
    hash = random_mix(hash_with(hash_with(hash, shadow->written.all), shadow->read.all));
    arena_hash ^= shadow->hash ^ hash;
    shadow->hash = hash;
    shadow->changed = false;
}

uint64_t memory_hash(void)
{
    while (changed_count)
        rehash(changed[--changed_count]);
    uint64_t hash = arena_hash;
    for (unsigned thread = 0; thread < thread_count; thread++)
        hash = hash_with(hash, known[thread].all ^ (uint64_t)accessed_data[thread] << 63);
    return hash;
}

static size_t place_outside(const uint64_t *address)
{
    for (size_t at = ARENA_WORDS; words_lie_anywhere && at < ARRAY_SIZE(shadows); at++)
        if (!shadows[at].address || shadows[at].address == address)
            return at;
    // A wild address is to be a finding, which the signal's handler reports.
    (void)*(const volatile uint64_t *)address;
    panic("a shared access outside the lock and what lock_alloc gave");
}

static struct shadow *shadow_of(const uint64_t *address)
{
    size_t at = ((uintptr_t)address - (uintptr_t)arena) / sizeof *arena;
    struct shadow *shadow = &shadows[at < used_words ? at : place_outside(address)];
    if (!shadow->address) {
        *shadow = (struct shadow){.address = (uint64_t *)address, .original = *address};
        touched[touched_count++] = shadow;
    }
    return shadow;
}

// Most of an execution repeats the last one, and needs no hash.
static void note_change(struct shadow *shadow)
{
    if (!shadow->changed)
        changed[changed_count++] = shadow;
    shadow->changed = true;
}

static void merge(vector_t *into, vector_t other)
{
    for (unsigned thread = 0; thread < THREADS_MAX; thread++)
        into->of[thread] = MAX(into->of[thread], other.of[thread]);
}

uint64_t peek(const word_t *word)
{
    schedule_note_load();
    return buffer_view(running, word);
}

static uint64_t load(const word_t *word, enum order order)
{
    if ((order == ACQUIRE || order == ACQ_REL || order == SEQ_CST) && !buffer_covers(word))
        merge(&known[running], shadow_of(&word->value)->released);
    return peek(word);
}

// What a store of this order tells those who acquire it.
static vector_t released_by(enum order order)
{
    if (order != RELEASE && order != ACQ_REL && order != SEQ_CST)
        return (vector_t){0};
    // Time moves on only past data accesses, so that more states are equal.
    vector_t now = known[running];
    now.of[running] -= !accessed_data[running];
    known[running].of[running] += accessed_data[running];
    accessed_data[running] = false;
    return now;
}

static void write_bits(const struct store *store, bool continues)
{
    struct shadow *shadow = shadow_of(&store->word->value);
    if (!continues)
        shadow->released.all = 0;
    merge(&shadow->released, (vector_t){.all = store->released});
    store->word->value = (store->word->value & ~store->mask) | store->value;
    note_change(shadow);
}

// A plain store ends a release sequence, which is taken to lie in the word's lowest byte.
void memory_commit(const struct store *store)
{
    write_bits(store, !(store->mask & 1));
}

static void step(const char *what, const word_t *word)
{
    schedule_step();
    log_event(what, (uintptr_t)word - (uintptr_t)arena);
}

static void store(word_t *word, uint64_t value, uint64_t mask, enum order order)
{
    step("store", word);
    buffer_store((struct store){word, value & mask, mask, released_by(order).all});
    if (order == SEQ_CST)
        buffer_drain();
}

// On x86 every read-modify-write is a fence, whatever its order and even if it fails.
static uint64_t begin_exchange(const char *what, const word_t *word, enum order order)
{
    step(what, word);
    buffer_drain();
    return load(word, order);
}

static void end_exchange(word_t *word, uint64_t value, uint64_t mask, enum order order)
{
    write_bits(&(struct store){word, value & mask, mask, released_by(order).all}, true);
    if (on_atomic_step)
        on_atomic_step();
}

uint64_t load_without_step(const word_t *word)
{
    return observe(load(word, ACQUIRE));
}

uint64_t word_load(const word_t *word, enum order order)
{
    step("load", word);
    return observe(load(word, order));
}

void word_store(word_t *word, uint64_t value, enum order order)
{
    store(word, value, UINT64_MAX, order);
}

uint64_t word_swap(word_t *word, uint64_t value, enum order order)
{
    return word_swap_part(word, 0, sizeof *word, value, order);
}

uint64_t word_add(word_t *word, uint64_t amount, enum order order)
{
    uint64_t old = begin_exchange("add", word, order);
    end_exchange(word, old + amount, UINT64_MAX, order);
    return observe(old);
}

uint64_t word_cas(word_t *word, uint64_t expected, uint64_t desired, enum order order)
{
    uint64_t old = begin_exchange("cas", word, order);
    if (old == expected)
        end_exchange(word, desired, UINT64_MAX, order);
    else if (on_atomic_step)
        on_atomic_step();
    return observe(old);
}

bool word_set_bit(word_t *word, unsigned bit, enum order order)
{
    uint64_t old = begin_exchange("set-bit", word, order);
    end_exchange(word, BIT(bit), BIT(bit), order);
    return observe(old & BIT(bit));
}

static uint64_t mask_of(unsigned at, unsigned bytes)
{
    return with_bits(0, 8 * (at + bytes) - 1, 8 * at, UINT64_MAX);
}

uint64_t word_load_part(const word_t *word, unsigned at, unsigned bytes, enum order order)
{
    return bits(word_load(word, order), 8 * (at + bytes) - 1, 8 * at);
}

void word_store_part(word_t *word, unsigned at, unsigned bytes, uint64_t value, enum order order)
{
    store(word, value << 8 * at, mask_of(at, bytes), order);
}

uint64_t word_swap_part(word_t *word, unsigned at, unsigned bytes, uint64_t value, enum order order)
{
    uint64_t old = begin_exchange("swap", word, order), mask = mask_of(at, bytes);
    end_exchange(word, value << 8 * at, mask, order);
    return observe((old & mask) >> 8 * at);
}

void word_prefetch_to_write(const word_t *word)
{
    log_event("prefetch", (uintptr_t)word - (uintptr_t)arena);
}

void memory_fence(void)
{
    if (buffers_in_use() >> running & 1)
        schedule_offer();
    buffer_drain();
}

static void require_before(vector_t accesses)
{
    for (unsigned thread = 0; thread < THREADS_MAX; thread++)
        if (accesses.of[thread] > known[running].of[thread])
            report("data race", false);
}

uint64_t data_read(const uint64_t *data)
{
    struct shadow *shadow = shadow_of(data);
    require_before(shadow->written);
    shadow->read.of[running] = known[running].of[running];
    accessed_data[running] = true;
    note_change(shadow);
    return observe(*data);
}

void data_write(uint64_t *data, uint64_t value)
{
    struct shadow *shadow = shadow_of(data);
    require_before(shadow->written);
    require_before(shadow->read);
    shadow->written.all = shadow->read.all = 0;
    shadow->written.of[running] = known[running].of[running];
    accessed_data[running] = true;
    *data = value;
    note_change(shadow);
}

uint64_t cpu_tsc(void)
{
    schedule_step();
    return observe(clock_ticks);
}
