/* Numbers as people read them. UNMEASURED becomes "-". */
#ifndef SYNCPROF_RENDER_UNITS_H
#define SYNCPROF_RENDER_UNITS_H

#include <stdint.h>

/* Returned by value, so that `units_time(ns).text` can be an argument. */
struct figure {
    char text[32];
};

struct figure units_count(int64_t count); /* 12,345 */
struct figure units_time(int64_t ns);     /* 12.3 us */
struct figure units_bytes(int64_t bytes); /* 12.1 KiB */

#endif
