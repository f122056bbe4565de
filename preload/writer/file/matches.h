/* Finds what rows repeat of those before them. The I/O thread. */
#ifndef SYNCPROF_MATCHES_H
#define SYNCPROF_MATCHES_H

#include <stddef.h>
#include <stdint.h>

/* The limits of deflate. */
#define LONGEST_MATCH 258
#define FARTHEST_MATCH 32768

/* So many bytes that are new, and then a copy of earlier ones. */
struct match {
    uint32_t literals;
    uint16_t length, distance;
};

/* Of up to FILE_BUFFER_BYTES. The last has the length 0. They last until the next call. */
const struct match *matches_find(const uint8_t *text, size_t length);

#endif
