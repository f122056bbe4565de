#include "analysis/support/order.h"

#include "analysis/support/containers.h"

#include <stdbool.h>

static bool precedes(const struct keyed *a, const struct keyed *b)
{
    return a->key != b->key ? a->key < b->key : a->tie_breaker < b->tie_breaker;
}

/* Only the items where the two ordered parts overlap are looked at. */
static void merge(struct keyed *items, size_t middle, size_t count, struct keyed *spare)
{
    size_t to = middle;
    while (to > 0 && precedes(&items[middle], &items[to - 1]))
        to--;
    size_t held = middle - to;
    memcpy(spare, items + to, held * sizeof *items);
    for (size_t left = 0, right = middle; left < held;)
        items[to++] =
            right < count && precedes(&items[right], &spare[left]) ? items[right++] : spare[left++];
}

void order_sort(struct keyed *items, size_t count)
{
    struct keyed *spare = allocate_array(count, sizeof *spare); /* mostly never touched */
    for (size_t width = 1; width < count; width *= 2)
        for (size_t from = 0; from + width < count; from += 2 * width)
            merge(items + from, width, count - from < 2 * width ? count - from : 2 * width, spare);
    free(spare);
}
