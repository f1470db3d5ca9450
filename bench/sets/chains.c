// A sorted linked list, and a hash set whose buckets are such lists.
#include "bench/sets/chains.h"

ALWAYS_INLINE bool operate(const struct set *set, struct tx *tx, enum set_op op, uint64_t node)
{
    uint64_t key = key_for(node), at;
    word_t *link = &set->roots[key & set->root_mask];
    while ((at = tx_read(tx, link)) && chain_key(set, at) < key)
        link = chain_next(set, at);
    if (op == SET_INSERT && at != node) {
        tx_write(tx, chain_next(set, node), at);
        tx_write(tx, link, node);
    } else if (op == SET_REMOVE && at == node) {
        tx_write(tx, link, tx_read(tx, chain_next(set, node)));
    }
    return (at == node) != (op == SET_INSERT);
}

DEFINE_APPLY(operate)

static const char *survey(const struct set *set, struct census *found)
{
    for (uint64_t root = 0; root <= set->root_mask; root++) {
        uint64_t before = 0;
        for (uint64_t at = set->roots[root].value; at; at = chain_next(set, at)->value) {
            if (!census_add(found, set, at) || chain_key(set, at) <= before)
                return "a chain is out of order";
            before = chain_key(set, at);
            if ((before & set->root_mask) != root)
                return "a key is in the wrong bucket";
        }
    }
    return NULL;
}

static const struct set_type linked_list = {.name = "list",
                                            .node_words = CHAIN_WORDS,
                                            .roots = 1,
                                            .linear = true,
                                            .apply = apply,
                                            .survey = survey};
REGISTER(sets, linked_list);

const struct set_type hash_set = {
    .name = "hashset", .node_words = CHAIN_WORDS, .apply = apply, .survey = survey};
REGISTER(sets, hash_set);
