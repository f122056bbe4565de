#include "preload/ranges/texts.h"

#include "preload/base/hash.h"
#include "preload/base/tuning.h"
#include "preload/base/utf8.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static struct known_text *_Atomic buckets[NVTX_TEXT_BUCKETS];
static atomic_uint known_count;

void text_copy(char copy[TEXT_BYTES], struct text text)
{
    char *end = copy;
    if (text.data && text.type == NVTX_WIDE) {
        for (const wchar_t *wide = text.data; *wide && end < copy + TRACE_NAME_MAX; wide++)
            end = utf8_append(end, (uint32_t)*wide);
    } else if (text.data && (text.type == NVTX_NARROW || text.type == NVTX_REGISTERED)) {
        const char *bytes =
            text.type == NVTX_NARROW ? text.data : ((const struct known_text *)text.data)->bytes;
        end = mempcpy(copy, bytes, strnlen(bytes, TEXT_BYTES - 1));
    }
    *end = '\0';
}

static struct known_text *_Atomic *bucket_of(const char *bytes)
{
    return &buckets[hash_text(0, bytes) % NVTX_TEXT_BUCKETS];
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
