/* Checks one trace for rows that are doubled, missing or distorted, and words the warnings. */
#ifndef SYNCPROF_AUDIT_AUDIT_H
#define SYNCPROF_AUDIT_AUDIT_H

#include "analysis/audit/blind_spots.h"
#include "analysis/audit/id_set.h"
#include "analysis/audit/lost_rows.h"
#include "analysis/audit/own_effects.h"

/* Set the first two fields, and zero the rest. */
struct audit {
    const struct process *process;
    struct map *warnings;
    struct id_set final_ids;
    struct census census;
    struct blind_spots blind_spots;
    struct own_effects own_effects;
    bool has_version;
    /* Work that was issued and never finished. */
    int64_t stuck_count, oldest_stuck_id;
    char *oldest_stuck_call;
    /* With CUPTI, the work that is pending may have ended, but for some of it. The map is a set of
     * names. */
    int64_t withheld_count;
    struct map withheld;
    char *unreturned_call; /* one of those that never returned, or NULL */
};

/* Takes every row. */
bool audit_add(struct audit *audit, const struct row *row, struct problem *problem);

/* Warns of what shows only once all rows are in, and the trace is linked. */
void audit_finish(struct audit *audit, const struct trace *trace, struct ending ending);
/* After that: a sentence if it ends with the host waiting for such work, else NULL. The caller
 * frees it. */
char *audit_describe_hang(const struct audit *audit);
void audit_release(struct audit *audit);

#endif
