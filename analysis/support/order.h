/* Puts tens of millions of indexes in order of a time. */
#ifndef SYNCPROF_SUPPORT_ORDER_H
#define SYNCPROF_SUPPORT_ORDER_H

#include <stddef.h>
#include <stdint.h>

struct keyed {
    int64_t key;
    uint32_t tie_breaker, index;
};

/* Stable. A trace is nearly in order, and then this takes linear time, where qsort does not. */
void order_sort(struct keyed *items, size_t count);

#endif
