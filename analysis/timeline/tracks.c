#include "analysis/timeline/tracks.h"

#include "analysis/support/measure.h"

#include <inttypes.h>

struct track {
    struct track_key key;
    int64_t first_number;
    size_t levels;
    /* When each level is free again, as the leaves of a binary tree from index 1, in which a node
     * has the earlier of its children's times. Thousands of ranges can be open at once. */
    int64_t *free_ns;
    size_t leaves;
};

static void update_node(int64_t *free_ns, size_t node)
{
    free_ns[node] = least(free_ns[2 * node], free_ns[2 * node + 1]);
}

static void double_levels(struct track *track)
{
    size_t leaves = track->leaves ? 2 * track->leaves : 1;
    int64_t *free_ns = allocate_array(2 * leaves, sizeof *free_ns);
    for (size_t level = 0; level < track->leaves; level++)
        free_ns[leaves + level] = track->free_ns[track->leaves + level];
    for (size_t node = leaves; --node > 0;)
        update_node(free_ns, node);
    free(track->free_ns);
    track->free_ns = free_ns;
    track->leaves = leaves;
}

int64_t tracks_place(struct tracks *tracks, struct track_key key, int64_t start_ns, int64_t end_ns)
{
    struct track *track = catalog_at(
        &tracks->catalog, catalog_number(&tracks->catalog, &key, sizeof key, sizeof *track));
    track->key = key;
    if (!track->leaves || track->free_ns[1] > start_ns)
        double_levels(track);
    size_t node = 1;
    while (node < track->leaves)
        node = 2 * node + (track->free_ns[2 * node] > start_ns);
    size_t level = node - track->leaves;
    track->free_ns[node] = occupied_to_ns(start_ns, end_ns);
    while (node /= 2)
        update_node(track->free_ns, node);
    if (level >= track->levels)
        track->levels = level + 1;
    return track->first_number + (int64_t)level;
}

/* The tracks of one thread, or of one stream, stay together. */
static int64_t section_of(int64_t role)
{
    return role == TRACK_THREAD_CALLS ? TRACK_THREAD_RANGES : least(role, TRACK_STREAM_WORK);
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
static char *name_of(const struct track_key *key, size_t level)
{
    static const char *const contents[] = {
        [TRACK_PHASES] = "phases",
        [TRACK_THREAD_RANGES] = "ranges",
        [TRACK_THREAD_CALLS] = "calls",
        [TRACK_GPU_RANGES] = "ranges",
        [TRACK_STREAM_WORK] = "work",
        [TRACK_STREAM_ESTIMATED] = "estimated",
        [TRACK_STREAM_UNSELECTED] = "unselected",
        [TRACK_STREAM_UNFINISHED] = "unfinished",
    };
    int64_t section = section_of(key->role);
    char *name = copy_text(section == TRACK_PHASES          ? "process"
                           : section == TRACK_THREAD_RANGES ? "thread"
                                                            : "GPU");
    if (section == TRACK_STREAM_WORK || (section == TRACK_THREAD_RANGES && key->owner >= 0))
        append_text(&name, " %" PRId64, key->owner);
    if (section == TRACK_STREAM_WORK && key->stream != UNMEASURED)
        append_text(&name, " stream %" PRId64, key->stream);
    append_text(&name, ": %s%s", contents[key->role], level ? ", overlapping" : "");
    return name;
}

void tracks_number(struct tracks *tracks, int64_t (*add_level)(void *context, const char *name),
                   void *context)
{
    uint32_t count = tracks->catalog.count;
    struct track **order = allocate_array(count, sizeof(struct track *));
    for (uint32_t i = 0; i < count; i++)
        order[i] = catalog_at(&tracks->catalog, i);
    sort_array(order, count, sizeof(struct track *), top_down);
    for (uint32_t i = 0; i < count; i++) {
        struct track *track = order[i];
        for (size_t level = 0; level < track->levels; level++) {
            char *name = name_of(&track->key, level);
            track->first_number = add_level(context, name) - (int64_t)level;
            free(name);
        }
        memset(track->free_ns, 0, 2 * track->leaves * sizeof *track->free_ns);
    }
    free(order);
}

static void release_track(void *record)
{
    free(((struct track *)record)->free_ns);
}

void tracks_release(struct tracks *tracks)
{
    catalog_clear(&tracks->catalog, release_track);
}
