/* Checks one trace for rows that are doubled, missing or distorted, and words the warnings. */
#ifndef SYNCPROF_MODEL_AUDIT_H
#define SYNCPROF_MODEL_AUDIT_H

#include "analysis/model/id_set.h"
#include "analysis/model/process.h"

/* Set the first two fields, and zero the rest. */
struct audit {
    const struct process *process;
    struct map *warnings;
    struct id_set final_ids;
    struct map pending;
};

/* Takes every row. */
bool audit_add(struct audit *audit, const struct row *row, struct problem *problem);

/* Warns of what shows only once all rows are in. `cut_line` is from reader_cut_line. */
void audit_finish(struct audit *audit, int64_t cut_line);
void audit_release(struct audit *audit);

#endif
