/* A compressed trace is a run of gzip members (RFC 1952). The first and the last hold their text as
 * it is, in a stored block, so that whose trace it is, and whether it has ended, can be read with
 * no more than this. */
#ifndef SYNCPROF_FORMAT_GZIP_MEMBER_H
#define SYNCPROF_FORMAT_GZIP_MEMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Deflate, with no name or time, from Unix. */
#define MEMBER_HEADER "\x1F\x8B\x08\0\0\0\0\0\0\x03"
#define MEMBER_HEADER_BYTES (sizeof MEMBER_HEADER - 1)
/* The text's CRC-32, and then its length. */
#define MEMBER_TRAILER_BYTES 8
#define STORED_HEADER_BYTES 5
#define LONGEST_STORED_BLOCK 65535
/* In a member of one stored block: where the text starts, and all that is not text. */
#define STORED_TEXT_OFFSET (MEMBER_HEADER_BYTES + STORED_HEADER_BYTES)
#define STORED_FRAME_BYTES (STORED_TEXT_OFFSET + MEMBER_TRAILER_BYTES)

/* Each of these returns the end of what it wrote. */

static inline uint8_t *member_put_number(uint8_t *to, size_t number, int bytes)
{
    for (; bytes--; number >>= 8)
        *to++ = (uint8_t)number;
    return to;
}

static inline uint8_t *member_put_header(uint8_t *to)
{
    return mempcpy(to, MEMBER_HEADER, MEMBER_HEADER_BYTES);
}

static inline uint8_t *member_put_stored(uint8_t *to, const char *text, size_t length)
{
    do {
        size_t block = length < LONGEST_STORED_BLOCK ? length : LONGEST_STORED_BLOCK;
        *to++ = block == length;
        to = mempcpy(member_put_number(member_put_number(to, block, 2), ~block, 2), text, block);
        text += block;
        length -= block;
    } while (length);
    return to;
}

static inline uint8_t *member_put_trailer(uint8_t *to, uint32_t crc, size_t length)
{
    return member_put_number(member_put_number(to, crc, 4), length, 4);
}

/* Whether a file that starts with these bytes starts with such a member, as far as they go. */
static inline bool starts_as_stored_member(const char *head, size_t length)
{
    return length <= MEMBER_HEADER_BYTES ? memcmp(head, MEMBER_HEADER, length) == 0
                                         : memcmp(head, MEMBER_HEADER, MEMBER_HEADER_BYTES) == 0 &&
                                               (uint8_t)head[MEMBER_HEADER_BYTES] <= 1;
}

#endif
