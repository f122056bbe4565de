/* The traces that the operands stand for just now, and whose each is. Zeroed, it is empty. */
#ifndef SYNCPROF_WATCH_LISTING_H
#define SYNCPROF_WATCH_LISTING_H

#include "analysis/trace/process.h"

#include <sys/stat.h>

/* From a trace's opening rows. */
struct opening {
    struct process process;
    char *key;                            /* the same in all of a process's files, and no other's */
    int64_t part, start_ticks, period_ns; /* 0, UNMEASURED and 0 if it does not say */
};

struct listed_file {
    char *path;
    struct stat status;
    struct opening opening; /* its key is NULL if it is no trace, or none yet */
    char *problem;          /* why an operand is none, or a file cannot be read; or NULL */
    bool is_present, is_operand;
};

struct listing {
    struct map files;    /* of struct listed_file */
    struct map fruitful; /* the set of folders that have traces */
    int64_t searched_ns; /* when the folders were last searched through */
    bool is_partial;     /* they had too many names for that */
};

/* A file's name also stands for its parts, and a part's for the others. */
void listing_refresh(struct listing *listing, char *const *operands, size_t count, int64_t now_ns);
void listing_release(struct listing *listing);

/* It is to be released even if the file is no trace, or none yet. */
bool opening_read(struct opening *opening, const char *path, struct problem *problem);
void opening_release(struct opening *opening);

static inline int64_t modified_ns(const struct listed_file *file)
{
    return file->status.st_mtim.tv_sec * SECOND + file->status.st_mtim.tv_nsec;
}

#endif
