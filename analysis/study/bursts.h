/* A long job's steps, burst by burst. See docs/reference/steps.md. */
#ifndef SYNCPROF_STUDY_BURSTS_H
#define SYNCPROF_STUDY_BURSTS_H

#include "analysis/study/study.h"
#include "analysis/support/units.h"

struct burst {
    int64_t index; /* from 1, whatever the filters leave */
    int64_t from_ns, to_ns;
    const struct step *first; /* of the steps that begin in it and that the filters leave */
    size_t count;
    struct pace pace; /* of those */
};

/* Zeroed, there are none. */
struct bursts {
    struct burst *list;
    size_t count;
    bool are_stretches; /* equal parts of one long recording */
};

/* Those that the filters leave any of. The caller frees the list. */
struct bursts bursts_of(const struct study *study);

/* A moment of the trace: "03:10:00", or "190 s" if the time of day is not known. */
struct figure moment_text(const struct study *study, int64_t time_ns);
/* What follows the last of them: " UTC", with the date if that is needed; or " into the run". */
struct figure moment_ending(const struct study *study, int64_t time_ns);
/* Whether the recording is so long that a time of day could be of either of two days. */
bool needs_dates(const struct study *study);

#endif
