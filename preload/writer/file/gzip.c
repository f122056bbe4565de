#include "preload/writer/file/gzip.h"

#include "format/gzip_member.h"
#include "preload/base/tuning.h"
#include "preload/writer/file/deflate.h"

#include <endian.h>

#define CRC_POLYNOMIAL 0xEDB88320U
#define CRC_STRIDE 16

/* What a byte adds to the remainder when so many others follow it. */
static uint32_t remainders[CRC_STRIDE][256];

static uint32_t crc_step(uint32_t crc, uint8_t byte)
{
    return remainders[0][(crc ^ byte) & 0xFF] ^ crc >> 8;
}

static void make_remainders(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
        remainders[0][byte] = crc;
    }
    for (int after = 1; after < CRC_STRIDE; after++) {
        for (int byte = 0; byte < 256; byte++)
            remainders[after][byte] = crc_step(remainders[after - 1][byte], 0);
    }
}

static uint32_t crc_of(const uint8_t *text, size_t length)
{
    if (!remainders[0][1])
        make_remainders();
    uint32_t crc = UINT32_MAX;
    for (; length >= CRC_STRIDE; text += CRC_STRIDE, length -= CRC_STRIDE) {
        /* Only the first four bytes wait for the stride before. */
        uint32_t sum = 0, first;
#pragma GCC unroll 16
        for (int i = sizeof first; i < CRC_STRIDE; i++)
            sum ^= remainders[CRC_STRIDE - 1 - i][text[i]];
        memcpy(&first, text, sizeof first);
        first = le32toh(first) ^ crc;
#pragma GCC unroll 4
        for (int i = 0; i < (int)sizeof first; i++)
            sum ^= remainders[CRC_STRIDE - 1 - i][first >> 8 * i & 0xFF];
        crc = sum;
    }
    while (length--)
        crc = crc_step(crc, *text++);
    return ~crc;
}

static uint8_t *put_member(uint8_t *to, const char *text, size_t length, bool is_legible)
{
    if (!length)
        return to;
    to = member_put_header(to);
    size_t packed = is_legible ? 0 : deflate_rows(to, (const uint8_t *)text, length);
    to = packed ? to + packed : member_put_stored(to, text, length);
    return member_put_trailer(to, crc_of((const uint8_t *)text, length), length);
}

struct bytes gzip_pack(struct bytes text, size_t legible_from)
{
    /* The spare bytes are many more than two members' frames too. */
    static uint8_t packed[FILE_BUFFER_BYTES + 2 * DEFLATE_SPARE_BYTES];
    size_t first = legible_from < text.length ? legible_from : text.length;
    uint8_t *end = put_member(packed, text.start, first, false);
    end = put_member(end, text.start + first, text.length - first, true);
    return (struct bytes){(const char *)packed, (size_t)(end - packed)};
}
