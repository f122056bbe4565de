/* The collective in which a job hangs, or at which its ranks differ, and the ranks to blame. */
#ifndef SYNCPROF_JOB_HANG_H
#define SYNCPROF_JOB_HANG_H

#include "analysis/job/matching.h"
#include "analysis/study/study.h"

/* Parts of the message that do not suit a job which still runs. */
#define ENDED_WHILE_STUCK "Ended while stuck: "
#define ONLY_KILLED ", so the job may only have been killed"

/* One rank's launch of a collective. */
struct stop {
    char *text, *site; /* NULL if there is none */
    const struct channel *channel;
    int64_t seq, bytes, start_ns;
    enum collective_kind kind;
};

/* How one rank's trace ends. */
struct standing {
    struct stop stuck;   /* the first that it can never finish */
    struct stop at_odds; /* its own at the first `seq` where the ranks differ */
    int64_t stalled_ns;  /* since its GPU last finished anything */
    bool is_held_back;   /* work ahead of `stuck` never finished */
    bool breaks_habit;   /* after the same collectives, it used to launch another than those */
    int64_t recent_ns;   /* the longest of the last few like `stuck` */
    bool is_seen_to_end;
    char *where; /* "slept at a.py:3" */
};

struct job_hang {
    char *message; /* NULL if there is none */
    const struct member *member,
        *absent; /* one that is in the collective, and the first to blame */
    const struct stop *stop;
    int64_t absent_count;
    bool is_stuck, is_mismatch;
};

struct standing standing_of(const struct matching *matching, const struct process *process,
                            const struct study *study);
void standing_release(struct standing *standing);

struct job;

/* Marks the members that are absent. They must have their names. */
struct job_hang job_hang_find(struct job *job);

#endif
