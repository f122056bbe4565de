/* A lane is the writer's picture of one stream at the sweep's moment. Writer only. */
#ifndef SYNCPROF_LANES_H
#define SYNCPROF_LANES_H

#include "preload/base/tables.h"
#include "preload/timing/row.h"

#define RECENT_OPERATIONS 16

struct lane {
    struct lane_key {
        struct context *context;
        int64_t stream; /* wide, so that the key has no padding */
    } key;
    UT_hash_handle hh;
    struct lane *busy_prev, *busy_next;

    struct row *operations; /* unfinished and timed, oldest first */
    unsigned work;          /* those of them that are more than a wait for another stream */
    unsigned issued;        /* operations so far, timed or not */
    unsigned open_calls;
    uint64_t untimed_id; /* the last operation, if nothing tells us when that ends; else 0 */
    uint64_t not_ready_in_pass;
    unsigned settled_in_opening;

    int64_t last_event_ns; /* when the GPU reached our latest event; UNKNOWN_NS if that was lost */
    struct {
        int64_t left_ns, end_ns;
    } recent[RECENT_OPERATIONS];
    unsigned finished_count;
};

/* The lanes that have operations, linked by `busy_next`. */
extern struct lane *busy_lanes;
/* The most that have had work at once in one context. */
extern unsigned most_working_lanes;

/* How many times a window has opened, and the id of the row that last said so. Both stay 0 if the
 * whole run is recorded. Work from before that row may be on the GPU unseen. */
extern unsigned window_openings;
extern uint64_t window_opening_id;

/* NULL if the call has no stream, or memory has run out. */
struct lane *lane_for(const struct call_request *request);

void lane_add(struct row *operation);
void lane_remove(struct row *operation);
bool lane_holds(const struct row *row);
/* True if its latest operation is timed, and has not ended. */
bool lane_ends_with_timed_work(const struct lane *lane);

void lane_set_untimed(struct lane *lane, uint64_t id);
/* The end of any untimed work before `id` is now accounted for, in one lane or a whole context. */
void lane_clear_untimed(struct lane *lane, uint64_t id);
void lanes_clear_untimed(struct context *context, uint64_t id);

/* Until that first happens after the window opens, work from before it may still be running. With
 * no lane, it asks of the context. */
bool lanes_may_hold_unseen_work(const struct context *context, const struct lane *lane);

/* Notes a finished operation, for lane_settled_before. */
void lane_remember(struct lane *lane, int64_t left_ns, int64_t end_ns);
/* The end of the latest operation whose call had returned by `time_ns`, or 0. */
int64_t lane_settled_before(const struct lane *lane, int64_t time_ns);

/* Programs can make streams without end, so idle lanes are dropped once there are many. */
void lanes_trim(void);
/* Drops all of a context's, which must be idle. */
void lanes_forget(const struct context *context);

#endif
