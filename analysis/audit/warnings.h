/* Reasons to doubt a report: a map of struct warning, in which repeats are counted. */
#ifndef SYNCPROF_AUDIT_WARNINGS_H
#define SYNCPROF_AUDIT_WARNINGS_H

#include "analysis/support/map.h"

#include <stdbool.h>
#include <stdint.h>

/* The gravest first, which is the order of a report. */
enum warning_kind {
    WARNING_NEVER_OPENED,
    WARNING_CUDA_FAILED,
    WARNING_CUT_SHORT,
    WARNING_MAX_SIZE,
    WARNING_MISSING_PARTS,
    WARNING_DROPPED_ROWS,
    WARNING_DROPPED_TIMINGS,
    WARNING_DROPPED_RECORDS,
    WARNING_UNMATCHED_RECORDS,
    WARNING_DROPPED_RANGES,
    WARNING_DROPPED_CLOCK_READS,
    WARNING_LOST_ROWS,
    WARNING_LOST_COLUMNS,
    WARNING_UNPLACED_NODES,
    WARNING_UNKNOWN_KIND,
    WARNING_OLDEST_UNFINISHED,
    WARNING_PENDING,
    WARNING_UNFINISHED,
    WARNING_NOTHING_SELECTED,
    WARNING_MISSING_RANKS,
    WARNING_SEVERAL_RUNS,
    WARNING_LEFTOVER,
    WARNING_RUN_OR_PART,
    WARNING_COPIED_TRACE,
    WARNING_DIFFERENT_GPU,
    WARNING_DIFFERENT_DRIVER,
    WARNING_DIFFERENT_SETTINGS,
    WARNING_DIFFERENT_HOST_SPEED,
    WARNING_DIFFERENT_RANKS,
    WARNING_DIFFERENT_LENGTH,
    WARNING_DIFFERENT_WARMUP,
    WARNING_MIXED_RUNS,
    WARNING_SLOWDOWN,
    WARNING_UNCONFIRMED,
    /* Those from here on leave the answer standing. */
    WARNING_OTHER_PROFILER,
    WARNING_THINNED,
    WARNING_SERIALIZED,
    WARNING_CUPTI_UNTIL,
    WARNING_CLOSED_GRAPHS,
    WARNING_TRACED_LAUNCHES,
    WARNING_PARTS,
    WARNING_WINDOW,
    WARNING_NVTX_TAKEN,
    WARNING_NEW_DRIVER,
    WARNING_BUSY_STREAMS,
    WARNING_NO_SOURCE,
    WARNING_LACKS,
    WARNING_MANY_STEPS,
    WARNING_KIND_COUNT
};

#define FIRST_MILD_WARNING WARNING_OTHER_PROFILER

struct warning {
    enum warning_kind kind;
    const char *path; /* of the trace, or "" if of none; it must outlive the warning */
    char *message;    /* without its count; see warning_text */
    int64_t count;
    /* Once finished: how many later traces have the same, and whether this is one of those. */
    int64_t repeats;
    bool is_repeat;
};

void warnings_add(struct map *warnings, enum warning_kind kind, const char *path, int64_t count,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Sorts, the gravest first. */
void warnings_finish(struct map *warnings);
/* On stderr. */
void warnings_print(const struct map *warnings);
void warnings_release(struct map *warnings);

/* The message with its count, after its path if it has one and `with_path`. The caller frees it. */
char *warning_text(const struct warning *warning, bool with_path);

/* For people, who need each only once: the next that is no repeat, and a text that counts those. */
const struct warning *next_new_warning(const struct warning *warning);
char *folded_warning_text(const struct warning *warning, bool with_path);

/* The kind's permanent name. */
const char *warning_kind_name(enum warning_kind kind);

#endif
