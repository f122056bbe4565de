#include "preload/sites/site_table.h"

#include "preload/base/hash.h"
#include "preload/sites/pages.h"
#include "preload/sites/tuning.h"

#include <stdatomic.h>
#include <string.h>

static struct site *_Atomic buckets[1 << SITE_BUCKET_BITS];

/* The function is left out, so that a line with a lambda or a comprehension is still one site. */
static uint64_t hash_of(const struct site *site)
{
    uint64_t hash = hash_word(site->reads_clock + 1U, (uint64_t)site->line << 8);
    for (int i = 0; i < site->frame_count; i++)
        hash =
            hash_word(hash_word(hash, (uintptr_t)site->frames[i].module), site->frames[i].offset);
    return site->path ? hash_text(hash, site->path) : hash;
}

static struct site *find(struct site *site, uint64_t hash)
{
    while (site && site->hash != hash)
        site = site->next;
    return site;
}

static struct site *copy_of(const struct site *wanted)
{
    size_t frame_bytes = wanted->frame_count * sizeof *wanted->frames;
    struct site *site = pages_keep(sizeof *site + frame_bytes);
    if (!site)
        return NULL;
    *site = *wanted;
    if (!wanted->path) {
        site->frames = memcpy(site + 1, wanted->frames, frame_bytes);
        return site;
    }
    site->path = pages_keep_text(wanted->path);
    site->function = pages_keep_text(wanted->function);
    return site->path && site->function ? site : NULL;
}

struct site *site_table_find(const struct site *wanted)
{
    uint64_t hash = hash_of(wanted);
    struct site *_Atomic *bucket = &buckets[hash >> (64 - SITE_BUCKET_BITS)];
    struct site *known = find(*bucket, hash);
    struct site *site = known ? NULL : copy_of(wanted);
    if (!site)
        return known;
    site->hash = hash;
    site->next = *bucket;
    do {
        known = find(site->next, hash);
    } while (!known && !atomic_compare_exchange_weak(bucket, &site->next, site));
    return known ? known : site;
}
