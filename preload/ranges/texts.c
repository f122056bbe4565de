#include "preload/ranges/texts.h"

#include "preload/base/tuning.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static struct known_text *_Atomic buckets[NVTX_TEXT_BUCKETS];
static atomic_uint known_count;

/* Not wcstombs, whose encoding is that of the program's locale. */
static char *append_utf8(char *end, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        code = 0xfffd;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return end;
}

void text_copy(char copy[TEXT_BYTES], struct text text)
{
    char *end = copy;
    if (text.data && text.type == NVTX_WIDE) {
        for (const wchar_t *wide = text.data; *wide && end < copy + TRACE_NAME_MAX; wide++)
            end = append_utf8(end, (uint32_t)*wide);
    } else if (text.data && (text.type == NVTX_NARROW || text.type == NVTX_REGISTERED)) {
        const char *bytes =
            text.type == NVTX_NARROW ? text.data : ((const struct known_text *)text.data)->bytes;
        end = mempcpy(copy, bytes, strnlen(bytes, TEXT_BYTES - 1));
    }
    *end = '\0';
}

static struct known_text *_Atomic *bucket_of(const char *bytes)
{
    unsigned hash = 0;
    for (; *bytes; bytes++)
        hash = hash * 31 + (unsigned char)*bytes;
    return &buckets[hash % NVTX_TEXT_BUCKETS];
}

static struct known_text *find(struct known_text *known, const char *bytes)
{
    while (known && strcmp(known->bytes, bytes) != 0)
        known = known->next;
    return known;
}

struct known_text *text_register(struct text text)
{
    char bytes[TEXT_BYTES];
    text_copy(bytes, text);
    struct known_text *_Atomic *bucket = bucket_of(bytes);
    struct known_text *first = *bucket;
    struct known_text *known = find(first, bytes);
    if (known || known_count >= MAX_NVTX_TEXTS)
        return known;
    struct known_text *made = calloc(1, sizeof *made + strlen(bytes) + 1);
    if (!made)
        return NULL;
    memcpy(made->bytes, bytes, strlen(bytes) + 1);
    do {
        made->next = first;
        if (atomic_compare_exchange_strong(bucket, &first, made)) {
            known_count++;
            return made;
        }
    } while (!(known = find(first, bytes)));
    free(made);
    return known;
}
