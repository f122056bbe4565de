/* Tells whether a trace has lost rows since it was written, as to a filter or a spreadsheet. */
#ifndef SYNCPROF_AUDIT_LOST_ROWS_H
#define SYNCPROF_AUDIT_LOST_ROWS_H

#include "analysis/input/rows.h"
#include "analysis/trace/process.h"
#include "analysis/trace/trace.h"

/* A zeroed one has seen no row. */
struct census {
    int64_t rows, meta_rows, recorded_rows;
    bool has_recorded_rows, has_format, has_ids, has_first_id;
    bool has_written_end; /* with an id, as the preload's has and a made-up one need not */
    bool end_is_last;
    struct map symbols, sites; /* those that a meta row introduces */
};

/* Takes every row. */
bool census_add(struct census *census, const struct row *row, struct problem *problem);

/* Adds at most one warning. The trace must be linked. */
void census_warn(struct census *census, const struct process *process, const struct trace *trace,
                 const struct ending *ending, struct map *warnings);
void census_release(struct census *census);

#endif
