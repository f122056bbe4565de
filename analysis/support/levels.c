#include "analysis/support/levels.h"

#include "analysis/support/containers.h"

static void update_node(int64_t *free_ns, size_t node)
{
    free_ns[node] = least(free_ns[2 * node], free_ns[2 * node + 1]);
}

static void double_levels(struct levels *levels)
{
    size_t leaves = levels->leaves ? 2 * levels->leaves : 1;
    int64_t *free_ns = allocate_array(2 * leaves, sizeof *free_ns);
    for (size_t level = 0; level < levels->leaves; level++)
        free_ns[leaves + level] = levels->free_ns[levels->leaves + level];
    for (size_t node = leaves; --node > 0;)
        update_node(free_ns, node);
    free(levels->free_ns);
    levels->free_ns = free_ns;
    levels->leaves = leaves;
}

size_t levels_first_free(const struct levels *levels, size_t level, int64_t time_ns)
{
    if (level >= levels->leaves)
        return level;
    size_t node = levels->leaves + level;
    /* Rightwards, in ever larger subtrees, and then down the first that has room. */
    while (levels->free_ns[node] > time_ns) {
        while (node % 2)
            node /= 2;
        if (!node++)
            return levels->leaves;
    }
    while (node < levels->leaves)
        node = 2 * node + (levels->free_ns[2 * node] > time_ns);
    return node - levels->leaves;
}

void levels_occupy(struct levels *levels, size_t level, int64_t until_ns)
{
    while (level >= levels->leaves)
        double_levels(levels);
    levels->count = level < levels->count ? levels->count : level + 1;
    levels->free_ns[levels->leaves + level] = until_ns;
    for (size_t node = levels->leaves + level; node /= 2;)
        update_node(levels->free_ns, node);
}

void levels_clear(struct levels *levels)
{
    free(levels->free_ns);
    *levels = (struct levels){0};
}
