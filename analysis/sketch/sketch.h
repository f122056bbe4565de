/* One process's timeline, in a bounded size. Around each moment, and wherever something is long,
 * it is drawn as a bar of its own. If there is no room for the rest, that is summed into blocks.
 *
 *     trace_cache.c   gets the trace back
 *     moment.c        finds the moments
 *     step_place.c    finds the steps
 *     close_ups.c     chooses those that are drawn whole
 *     hang.c          finds what never ended
 *     tracks.c        gives each thread, stream and range a row
 *     pen.c           chooses between a bar and a block
 *     draw.c          puts each call, range and clock read to the pen
 *     sketch.c        tries those with less and less detail, until the result fits
 */
#ifndef SYNCPROF_SKETCH_SKETCH_H
#define SYNCPROF_SKETCH_SKETCH_H

#include "analysis/sketch/moment.h"
#include "analysis/sketch/trace_cache.h"

/* What a bar is. Those that can share a track are neighbours. */
enum ink {
    INK_STARTUP = PART_STARTUP,
    INK_LAUNCH = PART_LAUNCH,
    INK_TRANSFERS = PART_TRANSFERS,
    INK_ALLOCATION = PART_ALLOCATION,
    INK_WAITING = PART_WAITING,
    INK_KERNEL,
    INK_COPY,
    INK_OTHER,
    INK_RANGE,
    INK_CLOCK,
    INK_ACTIVITY,
    INK_COUNT
};

/* What many bars have in common. Texts are numbers in the sketch's `texts`. */
struct look {
    enum ink ink;
    uint32_t name, api, site;
    unsigned tags;
    bool estimated;    /* its GPU times, or its wait, were not measured */
    bool filtered_out; /* so it is only there for context */
};

struct bar {
    int64_t from_ns, length_ns;
    int64_t blocked_ns, bytes; /* UNMEASURED if they do not apply */
    uint32_t look;
    uint32_t source; /* the call or range, which has one bar on the host and one on the GPU */
    uint32_t range;  /* the `source` of the range that it is in; or NONE */
};

struct block {
    int64_t from_ns, to_ns, count, inks_ns[INK_COUNT];
};

/* In the order in which they are shown. */
enum track_kind {
    TRACK_RANGES,
    TRACK_CLOCKS,
    TRACK_THREAD,
    TRACK_ACTIVITIES,
    TRACK_STREAM,
    TRACK_NODES,
    TRACK_GPU_RANGES,
    TRACK_KIND_COUNT
};

struct track {
    enum track_kind kind;
    char *name;
    int64_t tid;          /* with which that ends; or UNMEASURED */
    struct bar *bars;     /* by start */
    struct block *blocks; /* likewise; those with no count stand for nothing */
    size_t bar_count, block_count, long_bars;
};

/* What a blocked call waited for: the earlier work on these tracks, while it was blocked. */
struct wait {
    uint32_t call, text;
    uint64_t tracks; /* a bit for each */
};

struct sketch {
    char *title;
    const struct process *process;
    struct stretch extent, steady;
    struct cue *cues;
    struct moment *moments; /* one for each cue */
    size_t cue_count;

    bool shows_steps;
    bool steps_are_ranges; /* by --per */
    struct step_place typical;
    /* Others that the reader can ask for. The notable ones are first, in order of their claim. */
    struct step_place *steps;
    size_t step_count, notable_count;

    struct stretch *pauses; /* in the recording */
    struct track *tracks;
    struct wait *waits;
    size_t pause_count, track_count, wait_count;
    struct catalog looks, texts; /* of struct look, and of characters */
    int64_t calls, summed_calls; /* in the extent, and those of them that are in blocks */
};

/* How large all the sketches of one page may be, and how to tell one's size. */
struct room {
    size_t bytes;
    size_t (*bytes_of)(const struct sketch *sketch);
};

/* The sketches of one report or diff. Zeroed, it is empty. */
struct album {
    struct sketch *sketches;
    size_t count;
};

/* Takes `title` over. The sketch moves at the next call. */
struct sketch *album_add(struct album *album, const struct process *process, char *title);
void sketch_cue(struct sketch *sketch, struct cue cue);
/* The notable ones must be given first. */
void sketch_offer_step(struct sketch *sketch, struct step_place step, bool is_notable);
/* Makes each sketch, of what `selection` leaves. On failure, prints why and gives false. */
bool album_draw(struct album *album, struct trace_cache *cache, const struct selection *selection,
                const struct room *room);
void album_release(struct album *album);

/* NULL if it has none about that. */
const struct moment *sketch_moment(const struct sketch *sketch, const void *about);

#endif
