/* Prints slices in Chrome's trace event format, one event to a line. */
#ifndef SYNCPROF_TIMELINE_CHROME_JSON_H
#define SYNCPROF_TIMELINE_CHROME_JSON_H

#include "analysis/timeline/lineup.h"

#include <stdio.h>

/* Beside the trace's own tags. */
enum timeline_tag {
    TAG_PENDING = 1 << TAG_COUNT,         /* it has no final row */
    TAG_ESTIMATED = 1 << (TAG_COUNT + 1), /* its times are not all measured */
    TAG_CLIPPED = 1 << (TAG_COUNT + 2),   /* by a filter of time */
};
#define TIMELINE_TAG_NAMES "pending", "estimated", "clipped"

/* One with empty text, or with no text and an UNMEASURED number, is left out. */
struct fact {
    const char *key, *text;
    int64_t number;
};

struct slice_event {
    const char *name, *category;
    int64_t track;
    int64_t start_ns, end_ns; /* on its process's own clock */
    unsigned tags;            /* of the trace, and enum timeline_tag */
    /* An arrow leads to a slice from the last one before it that began an arrow of that chain. */
    int64_t chain; /* from 0 in each process */
    bool ends_arrow, begins_arrow;
    const struct fact *facts;
    size_t fact_count;
};

struct chrome_json {
    FILE *out;
    const struct seat *seat;
    bool has_events;
    int64_t last_track, first_chain, last_chain;
};

void chrome_json_begin(struct chrome_json *json, FILE *out, const struct seat *seats, size_t count);
/* What follows is of this process. */
void chrome_json_enter(struct chrome_json *json, const struct seat *seat);
/* Gives the track's number, which is one more than the last one's. */
int64_t chrome_json_track(struct chrome_json *json, const char *name);
void chrome_json_slice(struct chrome_json *json, const struct slice_event *slice);
void chrome_json_end(struct chrome_json *json);

#endif
