/* Numbers as people read them. UNMEASURED becomes "-". */
#ifndef SYNCPROF_SUPPORT_UNITS_H
#define SYNCPROF_SUPPORT_UNITS_H

#include <stdint.h>

/* Returned by value, so that `units_time(ns).text` can be an argument. */
struct figure {
    char text[32];
};

struct figure units_count(int64_t count);               /* 12,345 */
struct figure units_time(int64_t ns);                   /* 12.3 us */
struct figure units_bytes(int64_t bytes);               /* 12.1 KiB */
struct figure units_share(int64_t part, int64_t whole); /* 12% */
struct figure units_per_mille(int64_t per_mille);       /* 12.3% */
struct figure units_rate(int64_t bytes, int64_t ns);    /* 12.3 GB/s */
struct figure units_times(int64_t count);               /* once, twice, 3 times */
struct figure units_real(double number);                /* 12345 or 0.123456789, for scripts */

static inline const char *plural(int64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

#endif
