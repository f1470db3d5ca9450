// A red-black tree with parent links, after Cormen, Leiserson, Rivest and Stein.
// There is no sentinel to write to: all transactions would conflict on it.
#include "bench/sets/set.h"

enum field { KEY, LEFT, RIGHT, PARENT, RED, NODE_WORDS };

#define DEPTH_MAX 64

struct tree {
    const struct set *set;
    struct tx *tx;
};

ALWAYS_INLINE enum field opposite(enum field side)
{
    return side == LEFT ? RIGHT : LEFT;
}

ALWAYS_INLINE word_t *cell(const struct set *set, uint64_t node, enum field field)
{
    return &set->cells[node * NODE_WORDS + field];
}

ALWAYS_INLINE uint64_t get(struct tree tree, uint64_t node, enum field field)
{
    return node ? tx_read(tree.tx, cell(tree.set, node, field)) : 0;
}

ALWAYS_INLINE void put(struct tree tree, uint64_t node, enum field field, uint64_t value)
{
    if (node)
        tx_write(tree.tx, cell(tree.set, node, field), value);
}

ALWAYS_INLINE enum field side_of(struct tree tree, uint64_t parent, uint64_t child)
{
    return get(tree, parent, LEFT) == child ? LEFT : RIGHT;
}

// Without a parent, the child becomes the root.
ALWAYS_INLINE void attach(struct tree tree, uint64_t parent, enum field side, uint64_t child)
{
    tx_write(tree.tx, parent ? cell(tree.set, parent, side) : tree.set->roots, child);
    put(tree, child, PARENT, parent);
}

// Returns their parent.
ALWAYS_INLINE uint64_t replace(struct tree tree, uint64_t node, uint64_t heir)
{
    uint64_t parent = get(tree, node, PARENT);
    attach(tree, parent, side_of(tree, parent, node), heir);
    return parent;
}

// Moves the node down to `side`, and returns the child that takes its place.
ALWAYS_INLINE uint64_t rotate(struct tree tree, uint64_t node, enum field side)
{
    uint64_t risen = get(tree, node, opposite(side));
    attach(tree, node, opposite(side), get(tree, risen, side));
    replace(tree, node, risen);
    attach(tree, risen, side, node);
    return risen;
}

ALWAYS_INLINE void mend_red_pair(struct tree tree, uint64_t node)
{
    uint64_t parent;
    while (get(tree, parent = get(tree, node, PARENT), RED)) {
        uint64_t grandparent = get(tree, parent, PARENT);
        enum field side = side_of(tree, grandparent, parent);
        uint64_t uncle = get(tree, grandparent, opposite(side));
        put(tree, grandparent, RED, true);
        if (!get(tree, uncle, RED)) {
            if (side_of(tree, parent, node) != side)
                parent = rotate(tree, parent, side);
            put(tree, parent, RED, false);
            rotate(tree, grandparent, opposite(side));
            return;
        }
        put(tree, parent, RED, false);
        put(tree, uncle, RED, false);
        node = grandparent;
    }
    if (!parent)
        put(tree, node, RED, false);
}

// Paths through `node`, which may be none, are one black node short.
ALWAYS_INLINE void mend_short_paths(struct tree tree, uint64_t node, uint64_t parent)
{
    for (; parent && !get(tree, node, RED); node = parent, parent = get(tree, node, PARENT)) {
        enum field near = side_of(tree, parent, node), far = opposite(near);
        uint64_t sibling = get(tree, parent, far);
        if (get(tree, sibling, RED)) {
            put(tree, sibling, RED, false);
            put(tree, parent, RED, true);
            rotate(tree, parent, near);
            sibling = get(tree, parent, far);
        }
        uint64_t nephew = get(tree, sibling, far);
        if (!get(tree, nephew, RED)) {
            if (!get(tree, get(tree, sibling, near), RED)) {
                put(tree, sibling, RED, true);
                continue;
            }
            nephew = sibling;
            sibling = rotate(tree, sibling, far);
        }
        put(tree, sibling, RED, get(tree, parent, RED));
        put(tree, parent, RED, false);
        put(tree, nephew, RED, false);
        rotate(tree, parent, near);
        return;
    }
    if (get(tree, node, RED))
        put(tree, node, RED, false);
}

ALWAYS_INLINE void take_out(struct tree tree, uint64_t node)
{
    uint64_t left = get(tree, node, LEFT), right = get(tree, node, RIGHT);
    // The place that is given up: the node's own, or else its successor's.
    uint64_t leaving = left && right ? right : node;
    for (uint64_t lower; leaving != node && (lower = get(tree, leaving, LEFT));)
        leaving = lower;
    uint64_t child = leaving != node ? get(tree, leaving, RIGHT) : left ? left : right;
    bool was_red = get(tree, leaving, RED);
    uint64_t parent = replace(tree, leaving, child);
    if (leaving != node) {
        attach(tree, leaving, LEFT, left);
        attach(tree, leaving, RIGHT, get(tree, node, RIGHT));
        put(tree, leaving, RED, get(tree, node, RED));
        replace(tree, node, leaving);
    }
    if (!was_red)
        mend_short_paths(tree, child, parent == node ? leaving : parent);
}

ALWAYS_INLINE bool operate(const struct set *set, struct tx *tx, enum set_op op, uint64_t node)
{
    struct tree tree = {set, tx};
    uint64_t key = key_for(node), parent = 0, at = tx_read(tx, set->roots);
    enum field side = LEFT;
    for (; at && cell(set, at, KEY)->value != key; at = get(tree, at, side)) {
        parent = at;
        side = key < cell(set, at, KEY)->value ? LEFT : RIGHT;
    }
    if (op == SET_INSERT && !at) {
        put(tree, node, LEFT, 0);
        put(tree, node, RIGHT, 0);
        put(tree, node, RED, true);
        attach(tree, parent, side, node);
        mend_red_pair(tree, node);
    } else if (op == SET_REMOVE && at) {
        take_out(tree, node);
    }
    return !at == (op == SET_INSERT);
}

DEFINE_APPLY(operate)

// Walks the tree in order, with the black nodes above each node of the path.
static const char *survey(const struct set *set, struct census *found)
{
    struct step {
        uint64_t node, blacks;
    } path[DEPTH_MAX], above = {0};
    uint64_t at = set->roots->value, before = 0, leaf_blacks = UINT64_MAX;
    for (unsigned depth = 0;; at = cell(set, above.node, RIGHT)->value) {
        for (; at; at = cell(set, at, LEFT)->value) {
            if (depth == DEPTH_MAX || !census_add(found, set, at) ||
                cell(set, at, PARENT)->value != above.node)
                return "its links do not form a tree";
            bool red = cell(set, at, RED)->value;
            if (red && (!above.node || cell(set, above.node, RED)->value))
                return "a red node has no black parent";
            path[depth++] = above = (struct step){at, above.blacks + !red};
        }
        if (leaf_blacks != UINT64_MAX && leaf_blacks != above.blacks)
            return "its paths differ in their black nodes";
        leaf_blacks = above.blacks;
        if (!depth)
            return NULL;
        above = path[--depth];
        if (cell(set, above.node, KEY)->value <= before)
            return "its keys are out of order";
        before = cell(set, above.node, KEY)->value;
    }
}

static const struct set_type rb_tree = {
    .name = "rbtree", .node_words = NODE_WORDS, .roots = 1, .apply = apply, .survey = survey};
REGISTER(sets, rb_tree);
