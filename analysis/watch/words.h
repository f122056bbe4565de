/* What an update says, in whatever form. The caller frees each text. */
#ifndef SYNCPROF_WATCH_WORDS_H
#define SYNCPROF_WATCH_WORDS_H

#include "analysis/support/utc.h"
#include "analysis/watch/watch.h"

struct figure time_in_words(int64_t ns); /* 42 s, 3 min, 2 h 5 min */

/* How the job is, and what is being recorded. */
char *state_text(const struct watch *watch);
/* Until the next burst begins; UNMEASURED unless the job is between two. */
int64_t next_burst_in_ns(const struct watch *watch);
/* Whether it belongs in a list of the job's ranks. */
bool is_listed_rank(const struct watch *watch, const struct follower *follower);

/* Gives `take` each reason to doubt the update, the gravest first. */
typedef void doubt_taker(void *context, const char *kind, const char *message);
void list_doubts(const struct watch *watch, doubt_taker *take, void *context);

#endif
