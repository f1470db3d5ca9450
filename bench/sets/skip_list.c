// W. Pugh, "Skip Lists", 1990. A node's height comes from its key, and each
// level has half the nodes of the one below.
#include "bench/sets/set.h"

#define LEVELS 15
#define NODE_WORDS (1 + LEVELS)

ALWAYS_INLINE uint64_t key_of(const struct set *set, uint64_t node)
{
    return set->cells[node * NODE_WORDS].value;
}

ALWAYS_INLINE word_t *links_of(const struct set *set, uint64_t node)
{
    return &set->cells[node * NODE_WORDS + 1];
}

// No higher than the number of nodes calls for.
ALWAYS_INLINE unsigned levels_of(const struct set *set)
{
    return MIN(63 - __builtin_clzll(set->nodes), LEVELS);
}

ALWAYS_INLINE unsigned height_of(const struct set *set, uint64_t key)
{
    return 1 + __builtin_ctzll(key | BIT(levels_of(set) - 1));
}

ALWAYS_INLINE bool operate(const struct set *set, struct tx *tx, enum set_op op, uint64_t node)
{
    uint64_t key = key_for(node), at = 0;
    word_t *links = set->roots, *before[LEVELS];
    unsigned levels = levels_of(set);
    for (unsigned level = levels; level-- > 0;) {
        while ((at = tx_read(tx, &links[level])) && key_of(set, at) < key)
            links = links_of(set, at);
        before[level] = &links[level];
    }
    bool done = (at == node) != (op == SET_INSERT);
    if (!done || op == SET_FIND)
        return done;
    word_t *own = links_of(set, node);
    for (unsigned level = 0; level < levels && level < height_of(set, key); level++) {
        if (op == SET_INSERT)
            tx_write(tx, &own[level], tx_read(tx, before[level]));
        tx_write(tx, before[level], op == SET_INSERT ? node : tx_read(tx, &own[level]));
    }
    return true;
}

DEFINE_APPLY(operate)

// Along the lowest level, each higher one must lead to the next node that is tall enough.
static const char *survey(const struct set *set, struct census *found)
{
    uint64_t next[LEVELS], before = 0;
    for (unsigned level = 0; level < LEVELS; level++)
        next[level] = set->roots[level].value;
    for (uint64_t at; (at = next[0]); before = key_of(set, at)) {
        if (!census_add(found, set, at) || key_of(set, at) <= before)
            return "its keys are out of order";
        for (unsigned level = 0; level < height_of(set, key_of(set, at)); level++) {
            if (next[level] != at)
                return "a level leaves out a node";
            next[level] = links_of(set, at)[level].value;
        }
    }
    for (unsigned level = 0; level < LEVELS; level++)
        if (next[level])
            return "a level leads to a node that was removed";
    return NULL;
}

static const struct set_type skip_list = {.name = "skiplist",
                                          .node_words = NODE_WORDS,
                                          .roots = LEVELS,
                                          .apply = apply,
                                          .survey = survey};
REGISTER(sets, skip_list);
