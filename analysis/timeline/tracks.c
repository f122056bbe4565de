#include "analysis/timeline/tracks.h"

#include "analysis/support/levels.h"

#include <inttypes.h>

struct track {
    struct track_key key;
    int64_t first_number;
    struct levels levels;
};

int64_t tracks_place(struct tracks *tracks, struct track_key key, int64_t start_ns, int64_t end_ns)
{
    struct track *track = catalog_at(
        &tracks->catalog, catalog_number(&tracks->catalog, &key, sizeof key, sizeof *track));
    track->key = key;
    size_t level = levels_first_free(&track->levels, 0, start_ns);
    levels_occupy(&track->levels, level, occupied_to_ns(start_ns, end_ns));
    return track->first_number + (int64_t)level;
}

/* The tracks of one thread, or of one stream, stay together. */
static int64_t section_of(int64_t role)
{
    return role == TRACK_THREAD_CALLS || role == TRACK_THREAD_SPELLS
               ? TRACK_THREAD_RANGES
               : least(role, TRACK_STREAM_WORK);
}

static int top_down(const void *left, const void *right)
{
    const struct track_key *a = &(*(const struct track *const *)left)->key;
    const struct track_key *b = &(*(const struct track *const *)right)->key;
    int order = descending(section_of(b->role), section_of(a->role));
    order = order ? order : descending(b->owner, a->owner);
    order = order ? order : descending(b->stream, a->stream);
    return order ? order : descending(b->role, a->role);
}

/* No name ends in a digit, since Perfetto puts the track's number after it. */
static char *name_of(const struct track_key *key, const struct thread_names *threads, size_t level)
{
    static const char *const contents[] = {
        [TRACK_PHASES] = "phases",
        [TRACK_STEPS] = "steps",
        [TRACK_THREAD_RANGES] = "ranges",
        [TRACK_THREAD_CALLS] = "calls",
        [TRACK_THREAD_SPELLS] = "between calls",
        [TRACK_GPU_RANGES] = "ranges",
        [TRACK_STREAM_WORK] = "work",
        [TRACK_STREAM_BRANCHES] = "graph branches",
        [TRACK_STREAM_ESTIMATED] = "estimated",
        [TRACK_STREAM_UNSELECTED] = "unselected",
        [TRACK_STREAM_UNFINISHED] = "unfinished",
    };
    int64_t section = section_of(key->role);
    char *name = section == TRACK_THREAD_RANGES
                     ? thread_name(threads, key->owner)
                     : copy_text(section <= TRACK_STEPS ? "process" : "GPU");
    if (section == TRACK_STREAM_WORK)
        append_text(&name, " %" PRId64, key->owner);
    if (section == TRACK_STREAM_WORK && key->stream != UNMEASURED)
        append_text(&name, " stream %" PRId64, key->stream);
    append_text(&name, ": %s%s", contents[key->role], level ? ", overlapping" : "");
    return name;
}

void tracks_number(struct tracks *tracks, const struct thread_names *threads,
                   int64_t (*add_level)(void *context, const char *name), void *context)
{
    uint32_t count = tracks->catalog.count;
    struct track **order = allocate_array(count, sizeof(struct track *));
    for (uint32_t i = 0; i < count; i++)
        order[i] = catalog_at(&tracks->catalog, i);
    sort_array(order, count, sizeof(struct track *), top_down);
    for (uint32_t i = 0; i < count; i++) {
        struct track *track = order[i];
        for (size_t level = 0; level < track->levels.count; level++) {
            char *name = name_of(&track->key, threads, level);
            track->first_number = add_level(context, name) - (int64_t)level;
            free(name);
        }
        levels_clear(&track->levels);
    }
    free(order);
}

static void release_track(void *record)
{
    levels_clear(&((struct track *)record)->levels);
}

void tracks_release(struct tracks *tracks)
{
    catalog_clear(&tracks->catalog, release_track);
}
