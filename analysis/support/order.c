#include "analysis/support/order.h"

#include "analysis/support/containers.h"

/* A merge sort that finishes each half before it starts the other, and moves only the items where
 * the halves overlap. An array that is in a file is therefore walked once, from its start. qsort
 * would take a second copy from the heap. */
struct sorting {
    char *spare;
    size_t spare_bytes;
};

static inline __attribute__((always_inline)) void merge(struct sorting *sorting, char *first,
                                                        char *right, const char *end, size_t size,
                                                        int (*compare)(const void *, const void *))
{
    char *to = right;
    while (to > first && compare(to - size, right) > 0)
        to -= size;
    size_t held_bytes = (size_t)(right - to);
    if (!held_bytes)
        return;
    if (held_bytes > sorting->spare_bytes) {
        free(sorting->spare);
        sorting->spare_bytes = held_bytes + held_bytes / 2;
        sorting->spare = allocate_zeroed(sorting->spare_bytes);
    }
    const char *left = memcpy(sorting->spare, to, held_bytes), *left_end = left + held_bytes;
    for (; left < left_end && right < end; to += size) {
        if (compare(left, right) > 0) {
            memcpy(to, right, size);
            right += size;
        } else {
            memcpy(to, left, size);
            left += size;
        }
    }
    memcpy(to, left, (size_t)(left_end - left));
}

/* Runs are merged as the bits of a counter carry. Inlined, so that order_sort calls nothing. */
static inline __attribute__((always_inline)) void sort(char *items, size_t count, size_t size,
                                                       int (*compare)(const void *, const void *))
{
    struct sorting sorting = {0};
    for (size_t done = 2; done <= count; done += 2)
        for (size_t width = 1; !(done & width); width *= 2)
            merge(&sorting, items + (done - 2 * width) * size, items + (done - width) * size,
                  items + done * size, size, compare);
    for (size_t middle = count & (count - 1); middle; middle &= middle - 1)
        merge(&sorting, items + (middle & (middle - 1)) * size, items + middle * size,
              items + count * size, size, compare);
    free(sorting.spare);
}

void sort_array(void *items, size_t count, size_t item_bytes,
                int (*compare)(const void *, const void *))
{
    sort(items, count, item_bytes, compare);
}

static inline int follows(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    return a->key != b->key ? a->key > b->key : a->tie_breaker > b->tie_breaker;
}

void order_sort(struct keyed *items, size_t count)
{
    sort((char *)items, count, sizeof *items, follows);
}
