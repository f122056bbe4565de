/* The table of the program's own stopwatches and pairs of events: a map of struct timer. */
#ifndef SYNCPROF_TABLES_TIMERS_H
#define SYNCPROF_TABLES_TIMERS_H

#include "analysis/tables/readings.h"

struct timer {
    char *clock; /* the function that reads it, or "events" */
    bool uses_events;
    bool in_library; /* one that an autotuner or the like keeps for itself */
    char *start_site, *stop_site, *function, *range; /* "" if not known */
    char *around;                                    /* the site or name of its last work */
    char *label, *title;                             /* in a sentence, and in the table */
    int64_t first_ns;
    struct readings all;            /* set by timers_finish */
    struct readings clean, spoiled; /* by start-up */
    struct timer *follows;          /* the one whose work was still running when this one began */
    int64_t event_stream, work_stream; /* of the last pair of events that missed some work */
};

void timers_add_stopwatches(struct map *timers, const struct study *study);
void timers_add_event_pairs(struct map *timers, const struct study *study);
void timers_finish(struct map *timers);
/* Drops those that the filter of names does not match. */
void timers_narrow(struct map *timers, const struct selection *selection);
void timers_release(struct map *timers);

/* For the two that add: the timer between two places that had `last` as its last work. */
struct timer *timers_find(struct map *timers, const struct trace *trace, const char *clock,
                          const uint32_t places[2], uint32_t range, const struct call *last);
void timer_add(struct timer *timer, const struct readings *reading, int64_t start_ns);

#endif
