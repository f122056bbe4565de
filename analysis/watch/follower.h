/* Follows one process from file to file, and tells whether it runs, hangs or is over. */
#ifndef SYNCPROF_WATCH_FOLLOWER_H
#define SYNCPROF_WATCH_FOLLOWER_H

#include "analysis/watch/excerpt.h"
#include "analysis/watch/listing.h"

enum state {
    STATE_WAITING,  /* only of a job: there is no trace */
    STATE_STARTING, /* no GPU work has been recorded */
    STATE_READING,  /* the end of its trace has not been reached */
    STATE_RUNNING,
    STATE_IDLE, /* it has long given the GPU no work */
    STATE_HUNG, /* a call or work has long been pending, and no other work has ended */
    /* From here on it is over. */
    STATE_ENDED,
    STATE_CUT_SHORT, /* its file could not be written */
    STATE_DIED,
    STATE_COUNT
};

/* Permanent. */
extern const char *const state_names[STATE_COUNT];

enum presence {
    PRESENCE_UNKNOWN, /* it is on another host, or in another container */
    PRESENCE_ALIVE,
    PRESENCE_UNSEEN, /* it should be on this host, and is not */
    PRESENCE_GONE    /* it was seen, and is no longer */
};

struct follower {
    struct opening opening;
    const struct listed_file **files; /* by their parts; they last until the next listing */
    size_t file_count;
    bool is_of_run;

    struct tail *tail; /* NULL before its first file */
    int64_t part;
    ino_t inode;
    struct feed feed;
    struct history history;
    struct extent present, studied; /* the second: as it was at the last reading */
    struct share_of_job {
        const char *role;                      /* as in the report's table of ranks; or NULL */
        int64_t gpu_per_mille, wait_per_mille; /* of its time; or UNMEASURED */
    } share, new_share;                        /* the second: from the last reading */
    bool is_behind;
    int64_t skipped_bytes, damages;
    char *damage; /* the last, or why the file cannot be read; or NULL */

    /* By the wall clock. */
    int64_t heard_ns, looked_ns;
    int64_t heard_part, heard_bytes;
    enum presence presence;
    enum state state;
    int64_t now_ns, quiet_ns; /* the trace's time now, and since it last showed progress */
    int64_t empty_bursts;
};

/* False if the file is gone, or no longer that process's. Then it need not be released. */
bool follower_init(struct follower *follower, const struct listed_file *file);
void follower_release(struct follower *follower);
/* It keeps its place in the job, but forgets its rows. */
void follower_forget(struct follower *follower);

/* In this order for each update. It is looked for before its files are listed, so that one that
 * ends in between does not pass for dead. */
void follower_probe(struct follower *follower);
void follower_note_files(struct follower *follower, int64_t now_ns);
/* Reads to the end, or until a stretch is due or so much text is read. Gives how much was. */
int64_t follower_read(struct follower *follower, int64_t most_bytes);
/* About how much text is still to be read. */
int64_t follower_backlog(const struct follower *follower);
/* Skips all but what it can hold, and reads that. */
void follower_hurry(struct follower *follower);
void follower_judge(struct follower *follower, int64_t now_ns, int64_t hang_ns);

/* Without reading its rows. */
bool follower_seems_alive(const struct follower *follower, int64_t now_ns);
/* Whether a burst has closed so lately that rows of it may yet come. */
bool follower_is_settling(const struct follower *follower);

static inline bool is_over(enum state state)
{
    return state >= STATE_ENDED;
}

static inline bool follower_works(const struct follower *follower)
{
    return follower->feed.work_start_ns != UNMEASURED;
}

static inline const char *follower_path(const struct follower *follower)
{
    return follower->file_count ? follower->files[follower->file_count - 1]->path
                                : follower->opening.process.path;
}

/* A time of its trace, since 1970. Without an origin, its file's last write stands for its last. */
static inline int64_t follower_clock_ns(const struct follower *follower, int64_t time_ns)
{
    int64_t origin_ns = follower->opening.process.origin_ns;
    return time_ns +
           (origin_ns == UNMEASURED ? follower->heard_ns - follower->feed.latest_ns : origin_ns);
}

#endif
