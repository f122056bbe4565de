/* Each table of a report as named columns, so that every format and the sort work on them all. */
#ifndef SYNCPROF_REPORT_SHEETS_H
#define SYNCPROF_REPORT_SHEETS_H

#include "analysis/report/profile.h"

enum cell_type {
    CELL_TEXT,  /* char * */
    CELL_KIND,  /* enum trace_kind */
    CELL_TAGS,  /* unsigned */
    CELL_TALLY, /* struct map */
    CELL_FLAG,  /* bool */
    CELL_UTC,   /* int64_t, in nanoseconds since 1970 */
    CELL_COUNT, /* int64_t, like the next four */
    CELL_TIME,
    CELL_SIZE,
    CELL_RATE,
    CELL_PER_MILLE,
    CELL_TIMES, /* struct amount, like the next */
    CELL_BYTES,
};

struct column {
    const char *key;     /* permanent */
    const char *heading; /* NULL if the text report has no room for it */
    enum cell_type type;
    bool is_added; /* since the first release, so the CSV has it after that one's columns */
    enum need {
        NEEDS_NOTHING,
        NEEDS_NODES,
        NEEDS_STRAGGLER
    } needs;       /* people see it only in a report that has that */
    size_t offset; /* in the record */
};

struct sheet {
    const char *name; /* permanent */
    const char *title;
    size_t records_offset;        /* of its map in struct profile */
    size_t label_offset;          /* of the text that names a record in the text report */
    const struct column *columns; /* up to one with no key */
};

enum sheet_id {
    SHEET_SPLIT,
    SHEET_FINDINGS,
    SHEET_RANGES,
    SHEET_TIMERS,
    SHEET_KERNELS,
    SHEET_COPIES,
    SHEET_WAITS,
    SHEET_SITES,
    SHEET_CALLS,
    SHEET_OTHER_CALLS,
    SHEET_RANKS,
    SHEET_STEPS,
    SHEET_INTERLUDES,
    SHEET_LOOPS,
    SHEET_IDLE,
    SHEET_PHASES,
    SHEET_MODULES,
    SHEET_OPERATORS,
    SHEET_GRAPHS,
    SHEET_DEVICES,
    SHEET_COLLECTIVES,
    SHEET_BURSTS,
    SHEET_LINES,
    SHEET_COUNT
};

extern const struct sheet sheets[SHEET_COUNT];

static inline bool is_breakdown(enum sheet_id id)
{
    return id >= SHEET_PHASES && id <= SHEET_OPERATORS;
}

/* Whether it says anything that other tables do not. */
static inline bool shows_traffic(const struct profile *profile, enum sheet_id id)
{
    const struct traffic *traffic = &profile->job.traffic;
    return (id == SHEET_DEVICES || id == SHEET_COLLECTIVES) &&
           (map_count(&traffic->collectives) ||
            (id == SHEET_DEVICES && profile->model.wall.devices > 1));
}

/* For people, a breakdown is of a typical step if there is one: a sheet with the same columns under
 * other headings. */
const struct sheet *sheet_for_people(const struct sheet *sheet, const struct profile *profile);

static inline const char *heading_of(const struct column *column, const struct profile *profile)
{
    bool is_met = column->needs == NEEDS_NODES ? profile->model.totals.nodes > 0
                                               : !column->needs || profile->job.straggler.steps;
    return is_met ? column->heading : NULL;
}

/* A row of a table that is a tree. Such a table is cut down to the rows of the lowest ranks. */
struct branch {
    const char *outline; /* NULL if the table is no tree */
    size_t rank;
    bool in_library;
};

struct branch branch_of(const struct sheet *sheet, const void *record);

static inline const struct map *sheet_records(const struct sheet *sheet,
                                              const struct profile *profile)
{
    return (const void *)((const char *)profile + sheet->records_offset);
}

static inline const void *cell_of(const struct column *column, const void *record)
{
    return (const char *)record + column->offset;
}

static inline bool is_numeric(const struct column *column)
{
    return column->type >= CELL_COUNT;
}

/* Of a numeric column; UNMEASURED if it is empty. */
int64_t cell_number(const struct column *column, const void *record);
/* Of any other. The caller frees it. */
char *cell_text(const struct column *column, const void *record);

/* By its key, with or without `_ns`; or NULL. */
const struct column *sheet_column(const struct sheet *sheet, const char *key);
/* Sorts each table that has the column: numbers largest first, and text from A to Z. `only`
 * is the one table that was asked for, or NULL. */
void sheets_sort(struct profile *profile, const char *key, const struct sheet *only);

#endif
