/* Makes the members of a compressed trace. The I/O thread. */
#ifndef SYNCPROF_GZIP_H
#define SYNCPROF_GZIP_H

#include <stddef.h>

struct bytes {
    const char *start;
    size_t length;
};

/* Of up to FILE_BUFFER_BYTES: a compressed member with what comes before `legible_from`, and a
 * stored one with the rest. An empty one is left out. They last until the next call. */
struct bytes gzip_pack(struct bytes text, size_t legible_from);

#endif
