#include "preload/writer/file/huffman.h"

#include <string.h>

/* The leaves come first, the rarest first, and then each parent as it is made. */
struct tree {
    unsigned leaves;
    uint16_t symbols[HUFFMAN_MOST_SYMBOLS];
    uint32_t weights[2 * HUFFMAN_MOST_SYMBOLS];
    uint16_t depths[2 * HUFFMAN_MOST_SYMBOLS];
};

static void add_leaf(struct tree *tree, unsigned symbol, uint32_t weight)
{
    unsigned at = tree->leaves++;
    for (; at && tree->weights[at - 1] > weight; at--) {
        tree->weights[at] = tree->weights[at - 1];
        tree->symbols[at] = tree->symbols[at - 1];
    }
    tree->weights[at] = weight;
    tree->symbols[at] = (uint16_t)symbol;
}

/* Parents are made in order of weight, so the lightest node is at the head of one of two queues.
 * Returns the greatest depth. */
static unsigned find_depths(struct tree *tree)
{
    uint16_t parents[2 * HUFFMAN_MOST_SYMBOLS];
    unsigned leaf = 0, inner = tree->leaves, root = 2 * tree->leaves - 2;
    for (unsigned made = tree->leaves; made <= root; made++) {
        tree->weights[made] = 0;
        for (int child = 0; child < 2; child++) {
            unsigned *head = leaf < tree->leaves &&
                                     (inner == made || tree->weights[leaf] <= tree->weights[inner])
                                 ? &leaf
                                 : &inner;
            tree->weights[made] += tree->weights[*head];
            parents[(*head)++] = (uint16_t)made;
        }
    }
    tree->depths[root] = 0;
    for (unsigned node = root; node--;)
        tree->depths[node] = tree->depths[parents[node]] + 1;
    return tree->depths[0];
}

/* Codes rise with their length, and then with their symbol, so the lengths alone tell them. */
static void assign_bits(struct code *codes, unsigned symbols)
{
    unsigned counts[HUFFMAN_MOST_BITS + 1] = {0}, next[HUFFMAN_MOST_BITS + 1] = {0};
    for (unsigned symbol = 0; symbol < symbols; symbol++)
        counts[codes[symbol].length]++;
    for (unsigned length = 1; length < HUFFMAN_MOST_BITS; length++)
        next[length + 1] = (next[length] + counts[length]) << 1;
    for (struct code *code = codes; code < codes + symbols; code++) {
        unsigned number = next[code->length]++;
        for (unsigned bit = 0; bit < code->length; bit++, number >>= 1)
            code->bits = (uint16_t)((unsigned)code->bits << 1 | (number & 1));
    }
}

void huffman_make(struct code *codes, const uint32_t *counts, unsigned symbols, unsigned most_bits)
{
    struct tree tree = {0};
    for (unsigned symbol = 0; symbol < symbols; symbol++) {
        if (counts[symbol])
            add_leaf(&tree, symbol, counts[symbol]);
    }
    /* Some readers refuse a code that is not complete. */
    for (unsigned symbol = 0; tree.leaves < 2; symbol++) {
        if (!counts[symbol])
            add_leaf(&tree, symbol, 1);
    }
    /* Halving evens the weights out, and keeps their order. */
    while (find_depths(&tree) > most_bits) {
        for (unsigned leaf = 0; leaf < tree.leaves; leaf++)
            tree.weights[leaf] = (tree.weights[leaf] + 1) / 2;
    }
    memset(codes, 0, symbols * sizeof *codes);
    for (unsigned leaf = 0; leaf < tree.leaves; leaf++)
        codes[tree.symbols[leaf]].length = tree.depths[leaf];
    assign_bits(codes, symbols);
}
