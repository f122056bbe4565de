/* The processes whose traces there are, and those of them that make up the run to watch. */
#ifndef SYNCPROF_WATCH_CREW_H
#define SYNCPROF_WATCH_CREW_H

#include "analysis/watch/follower.h"

/* Zeroed, it is empty. */
struct crew {
    struct listing listing;
    struct map followers;      /* of struct follower, by key */
    struct follower **members; /* those of the run, in order of rank */
    size_t count;
    size_t left_out; /* of other runs, and not yet over */
};

/* Stays with a run until it is over or its files are gone, and otherwise takes the newest that
 * seems alive, or failing that the newest. Gives whether that is another than before. */
bool crew_refresh(struct crew *crew, char *const *operands, size_t count, int64_t now_ns);
void crew_release(struct crew *crew);

#define EACH_MEMBER_OF(crew, name)                                                                 \
    for (struct follower **name##_place = (crew)->members, *(name);                                \
         (crew)->count && name##_place < (crew)->members + (crew)->count &&                        \
         ((name) = *name##_place);                                                                 \
         name##_place++)

#endif
