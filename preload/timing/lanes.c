#include "preload/timing/lanes.h"

#include "preload/gpu/contexts.h"

struct lane *busy_lanes;
unsigned most_working_lanes, window_openings;
uint64_t window_opening_id;

static struct lane *lanes;

struct lane *lane_for(const struct call_request *request)
{
    if (request->stream == NO_STREAM)
        return NULL;
    struct lane_key key;
    memset(&key, 0, sizeof key);
    key.context = request->context;
    key.stream = request->stream;
    struct lane *lane = NULL;
    HASH_FIND(hh, lanes, &key, sizeof key, lane);
    if (lane || !(lane = calloc(1, sizeof *lane)))
        return lane;
    lane->key = key;
    HASH_ADD(hh, lanes, key, sizeof key, lane);
    if (lane->hh.tbl)
        return lane;
    free(lane);
    return NULL;
}

void lane_add(struct row *operation)
{
    struct lane *lane = operation->lane;
    struct context_history *history = &lane->key.context->history;
    if (!lane->operations) {
        DL_APPEND2(busy_lanes, lane, busy_prev, busy_next);
        history->busy_lanes++;
    }
    if (operation->request->effect == EFFECT_WORK && !lane->work++ &&
        ++history->working_lanes > most_working_lanes)
        most_working_lanes++;
    DL_APPEND2(lane->operations, operation, lane_prev, lane_next);
    lane->key.context->unread_operations++;
}

void lane_remove(struct row *operation)
{
    struct lane *lane = operation->lane;
    DL_DELETE2(lane->operations, operation, lane_prev, lane_next);
    operation->lane_prev = NULL;
    if (!lane->operations) {
        DL_DELETE2(busy_lanes, lane, busy_prev, busy_next);
        lane->key.context->history.busy_lanes--;
    }
    if (operation->request->effect == EFFECT_WORK && !--lane->work)
        lane->key.context->history.working_lanes--;
    lane->key.context->unread_operations--;
    if (operation->request->traits & IS_GATE)
        lane->key.context->closed_gates--;
}

bool lane_holds(const struct row *row)
{
    return row->lane_prev;
}

bool lane_ends_with_timed_work(const struct lane *lane)
{
    return lane->operations && lane->operations->lane_prev->place_in_lane == lane->issued - 1;
}

void lane_set_untimed(struct lane *lane, uint64_t id)
{
    struct context_history *history = &lane->key.context->history;
    history->untimed_lanes -= lane->untimed_id != 0;
    history->untimed_lanes += id != 0;
    lane->untimed_id = id;
}

void lane_clear_untimed(struct lane *lane, uint64_t id)
{
    if (id > window_opening_id)
        lane->settled_in_opening = lane->key.context->history.settled_in_opening = window_openings;
    if (lane->untimed_id < id)
        lane_set_untimed(lane, 0);
}

bool lanes_may_hold_unseen_work(const struct context *context, const struct lane *lane)
{
    return (lane ? lane->settled_in_opening : context->history.settled_in_opening) !=
           window_openings;
}

void lanes_clear_untimed(struct context *context, uint64_t id)
{
    if (id > window_opening_id)
        context->history.settled_in_opening = context->history.drained_in_opening = window_openings;
    for (struct lane *lane = lanes; lane && context->history.untimed_lanes; lane = lane->hh.next) {
        if (lane->key.context == context)
            lane_clear_untimed(lane, id);
    }
}

void lane_remember(struct lane *lane, int64_t left_ns, int64_t end_ns)
{
    unsigned slot = lane->finished_count++ % RECENT_OPERATIONS;
    lane->recent[slot].left_ns = left_ns;
    lane->recent[slot].end_ns = end_ns;
}

int64_t lane_settled_before(const struct lane *lane, int64_t time_ns)
{
    int64_t end_ns = 0;
    for (int i = 0; i < RECENT_OPERATIONS; i++) {
        if (lane->recent[i].left_ns <= time_ns)
            end_ns = max_ns(end_ns, lane->recent[i].end_ns);
    }
    return end_ns;
}

static void drop(struct lane *lane)
{
    lane_set_untimed(lane, 0);
    HASH_DEL(lanes, lane); /* NOLINT(clang-analyzer-unix.Malloc): it misreads uthash */
    free(lane);
}

void lanes_forget(const struct context *context)
{
    struct lane *lane = NULL;
    struct lane *next = NULL;
    HASH_ITER(hh, lanes, lane, next) {
        if (lane->key.context == context)
            drop(lane);
    }
}

void lanes_trim(void)
{
    struct lane *lane = NULL;
    struct lane *next = NULL;
    HASH_ITER(hh, lanes, lane, next) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): HASH_DEL has moved the head */
        if (HASH_COUNT(lanes) <= MAX_IDLE_LANES)
            return;
        if (!lane->operations && !lane->open_calls)
            drop(lane);
    }
}
