/* The lines of a report that the formats for people share. */
#ifndef SYNCPROF_RENDER_REPORT_ROWS_H
#define SYNCPROF_RENDER_REPORT_ROWS_H

#include "analysis/report/profile.h"

/* Gives each line about what was profiled to `take`. A line that goes on a list has the lead "". */
typedef void fact_taker(void *context, const char *lead, const char *text);
void list_facts(const struct profile *profile, fact_taker *take, void *context);
/* Likewise what must be said below the split, with no leads. */
void list_split_notes(const struct profile *profile, fact_taker *take, void *context);

/* What the first half of the split covers: "whole run", "recorded" or "selected". */
const char *split_title(const struct profile *profile);

#define TOTALS_TITLE "Totals, summed over threads and streams"
#define MOST_TOTAL_LINES 8

struct total_line {
    const char *label;
    int64_t count; /* UNMEASURED if it does not apply */
    const struct amount *time_ns;
};

/* Gives how many there are. */
size_t total_lines(const struct totals *totals, struct total_line lines[MOST_TOTAL_LINES]);

/* "36, median 55.2 ms, p95 61.0 ms", and what else there is to say of them, which may be "". The
 * caller frees each. */
char *steps_figures(const struct profile *profile);
char *steps_details(const struct profile *profile);

/* "12, 03:00:00 to 03:11:00 UTC, a step of 55.2 ms to 81.0 ms"; or "". The caller frees it. */
char *bursts_figures(const struct profile *profile);
const char *bursts_title(const struct profile *profile);

/* "forward 21.0 ms (GPU 7.00 ms) | backward ...", of a typical step; or "" if phases do not tell
 * it. The caller frees it. */
char *phases_text(const struct profile *profile);

/* ", at train.py:42 in step", and so on; or "". The caller frees it. */
char *finding_whereabouts(const struct finding *finding);

#endif
