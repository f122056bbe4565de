/* What is held of one process's rows, in bounded memory: its meta rows, its pending rows, its
 * windows and its latest other rows. Times are the trace's. */
#ifndef SYNCPROF_WATCH_FEED_H
#define SYNCPROF_WATCH_FEED_H

#include "analysis/support/map.h"
#include "analysis/watch/tail.h"

/* Followed by its text. */
struct held_row {
    int64_t start_ns;
    uint32_t bytes;
    bool is_range; /* of a pending row */
};

struct window {
    int64_t from_ns, to_ns; /* the second is INT64_MAX while it is open */
    int64_t rows;
    bool has_work;
    bool is_guessed; /* its opening was skipped */
};

/* What the library counts as dropped. */
struct drop {
    int64_t count, since_ns;
};

struct feed {
    int64_t room_bytes; /* for the latest rows; set it */
    char *rows;         /* each a struct held_row */
    size_t held_bytes, allocated_bytes;
    int64_t whole_from_ns; /* those that began from then on are all held; 0 if none was let go */
    int landing_rows;      /* that must yet be read to know that, after a skip */

    struct map facts; /* a set of meta rows, less their ids */
    int64_t fact_bytes;
    struct map pending; /* of struct held_row, by the id of the final row */
    struct map drops;   /* of struct drop, followed by its key */
    struct window *windows;
    size_t window_count;
    int64_t period_ns, duration_ns; /* of its bursts; or 0 */
    int64_t delay_ns;
    bool has_window; /* a setting chooses what is recorded */
    bool has_trigger;
    bool has_stopped; /* at its cap */

    int64_t latest_ns;
    int64_t work_start_ns, work_end_ns; /* of the latest work that has ended; or UNMEASURED */
    int64_t end_ns;                     /* UNMEASURED until the file's `end` row */
    bool has_next_part, goes_by_exec;
    char *write_error;
    int64_t skips;
};

void feed_init(struct feed *feed);
void feed_release(struct feed *feed);

void feed_add(struct feed *feed, const struct tail_row *next);
/* The next row is the first of a file. */
void feed_begin_file(struct feed *feed);
/* Rows were left out ahead of the next. */
void feed_skip(struct feed *feed);

bool feed_is_recording(const struct feed *feed);
/* When the oldest and newest of its pending calls began; false if there is none. */
bool feed_pending_calls(const struct feed *feed, int64_t *oldest_ns, int64_t *newest_ns);

static inline const char *text_of_held(const struct held_row *row)
{
    return (const char *)(row + 1);
}

/* The first if `row` is NULL, and NULL after the last. */
const struct held_row *feed_next_row(const struct feed *feed, const struct held_row *row);

#endif
