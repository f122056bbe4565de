#include "preload/waits/sweep.h"

#include "preload/buffer/call_buffer.h"
#include "preload/gpu/program_handles.h"
#include "preload/timing/harm.h"
#include "preload/timing/pacing.h"
#include "preload/timing/timer.h"
#include "preload/waits/arrivals.h"
#include "preload/waits/cuts.h"
#include "preload/waits/note_sweep.h"
#include "preload/waits/open_ranges.h"
#include "preload/waits/waiting.h"
#include "preload/writer/losses.h"
#include "preload/writer/meta_rows.h"
#include "preload/writer/parts.h"
#include "preload/writer/recording.h"
#include "preload/writer/rows.h"
#include "preload/writer/summary.h"

static struct row *open_calls, *young_rows;
static uint64_t pass;
static int64_t pass_horizon_ns, moment_ns;
static atomic_bool drops_backlog;

static bool is_operation(const struct row *row)
{
    return row->lane && row->request->effect != EFFECT_NONE && !(row->request->tags & TAG_CAPTURED);
}

static void leave_young_rows(struct row *row)
{
    if (row->young_prev)
        DL_DELETE2(young_rows, row, young_prev, young_next);
    row->young_prev = NULL;
}

/* Every cudart unloads its modules after the driver has shut down, and ignores the errors. */
static bool is_runtime_teardown(const struct row *row)
{
    return row->request->kind == KIND_SETUP && row->outcome &&
           row->outcome->error == CUDA_ERROR_DEINITIALIZED;
}

static void write_and_free(struct row *row)
{
    if (!is_runtime_teardown(row)) {
        pacing_add(row);
        call_row_write(row);
        summary_add(row);
    }
    leave_young_rows(row);
    if (row->outcome)
        call_release(row->call);
    free(row->closes);
    nodes_free(row->nodes);
    free(row);
    recording_rows_owed--;
}

static void note_event_record(const struct row *row, bool timed)
{
    struct program_event *event = row->request->event;
    if (!event || !(row->request->traits & RECORDS_EVENT))
        return;
    event->recorded_as_number = row->request->event_number;
    event->record_id = timed ? row->id : 0;
    event->record_lane = row->lane;
}

static void join_lane(struct row *row)
{
    /* An earlier call on this stream has not returned, so the order of the two is anyone's guess.
     */
    for (struct row *other = open_calls; other; other = other->open_next) {
        if (other->lane == row->lane && is_operation(other))
            other->overlapped = row->overlapped = true;
    }
    if ((row->request->traits & OVERLAPS_PREVIOUS) && timer_of(row->request)->serializes &&
        lane_ends_with_timed_work(row->lane))
        row->tags |= TAG_SERIALIZED;
    row->place_in_lane = row->lane->issued++;
    if (row->request->traits & TIMED)
        lane_add(row);
    else if (row->request->effect != EFFECT_MARKER)
        lane_set_untimed(row->lane, row->id);
    if (!timers_use_records())
        harm_note_entry(row);
}

static bool call_entered(struct call *call)
{
    notes_sweep_before(call->request.enter_ns);
    bool is_wanted = recording_lets_in(call->request.enter_ns);
    if (!arrivals_has_row() && (!is_wanted || drops_backlog)) {
        arrivals_skip();
        if (is_wanted)
            losses_add_call();
        return true;
    }
    cut_if_full(!open_calls && !busy_lanes);
    struct row *row = arrivals_take();
    if (!row)
        return false;
    row->lane = lane_for(&call->request);
    row->range_id = open_ranges_enclosing(row->tid, call->request.enter_ns, &row->tags);
    waiting_begin(row);
    if (is_operation(row))
        join_lane(row);
    note_event_record(row, lane_holds(row));
    if (row->lane)
        row->lane->open_calls++;
    DL_APPEND2(open_calls, row, open_prev, open_next);
    if (!row->has_pending_row)
        DL_APPEND2(young_rows, row, young_prev, young_next);
    return true;
}

static void tell_waiters(const struct row *operation, int64_t end_ns)
{
    for (struct row *waiter = open_calls; waiter; waiter = waiter->open_next) {
        if (!waiting_depends_on(waiter, operation))
            continue;
        waiter->awaited_end_ns = max_ns(waiter->awaited_end_ns, end_ns);
        waiter->awaited_unknown |= end_ns == UNKNOWN_NS;
    }
}

/* `end_ns` is UNKNOWN_NS if its times were lost. */
static void operation_ended(struct row *operation, int64_t end_ns)
{
    struct context *context = operation->request->context;
    const struct timer *timer = timer_of(operation->request);
    bool is_work = operation->request->effect == EFFECT_WORK;
    int64_t ready_ns = end_ns == UNKNOWN_NS ? UNKNOWN_NS : timer->ready_ns(operation);
    waiting_measure(operation, ready_ns);
    if (end_ns == UNKNOWN_NS) {
        operation->tags |= context->closed && !operation->ended_by_ns ? TAG_UNFINISHED : 0;
        dropped_timings += is_work;
    } else {
        if (is_work) {
            timer->measure(operation, end_ns);
            waiting_add_own_execution(operation);
        } else if ((operation->request->traits & RECORDS_EVENT) && ready_ns != UNKNOWN_NS) {
            operation->gpu_start_ns = end_ns;
        }
        atomic_store_explicit(&context->last_end_ns, end_ns, memory_order_relaxed);
        if (timer->serializes && !timers_use_records())
            harm_note_end(operation, ready_ns, end_ns);
    }
    tell_waiters(operation, end_ns);
    timer->release(operation, end_ns);
    lane_remove(operation);
    write_and_free(operation);
}

/* When the lane's oldest operation ended, as its timer gives that. */
static int64_t next_end_ns(struct lane *lane)
{
    struct row *oldest = lane->operations;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): lane_remove unlinks a row that is freed */
    if (!oldest || !oldest->outcome || lane->not_ready_in_pass == pass)
        return NEVER;
    int64_t end_ns = timer_of(oldest->request)->end_ns(oldest, pass_horizon_ns);
    if (end_ns == NEVER)
        lane->not_ready_in_pass = pass;
    return end_ns < NOT_YET_TOLD && oldest->ended_by_ns ? min_ns(end_ns, oldest->ended_by_ns)
                                                        : end_ns;
}

/* Another thread is held up between its launch and our event, so when that work ended, and any
 * behind it, will never be known better than by this synchronize. */
static void bound_unread_work(struct row *waiter, const struct lane *lane)
{
    for (struct row *row = lane->operations; row && waiting_depends_on(waiter, row);
         row = row->lane_next) {
        if (!waiting_covers(waiter, row))
            continue;
        waiter->awaited_unknown = true;
        if (!row->ended_by_ns)
            row->ended_by_ns = waiter->outcome->real_end_ns;
    }
}

/* The two clocks agree only to a microsecond or so, but no work ends after the synchronize that
 * waited for it. */
static void end_work_awaited_by(struct row *waiter)
{
    for (struct lane *lane = busy_lanes, *next; lane; lane = next) {
        next = lane->busy_next;
        for (int64_t end_ns; (end_ns = next_end_ns(lane)) < NOT_YET_TOLD &&
                             waiting_covers(waiter, lane->operations);)
            operation_ended(lane->operations, min_ns(end_ns, waiter->outcome->real_end_ns));
        bound_unread_work(waiter, lane);
    }
}

static void leave_lane_untimed(struct row *row)
{
    lane_remove(row);
    if (row->request->event && row->request->event->record_id == row->id)
        note_event_record(row, false);
    bool ran = !(row->tags & (TAG_FAILED | TAG_CAPTURED));
    if (ran && row->request->effect != EFFECT_MARKER)
        lane_set_untimed(row->lane, row->id);
    dropped_timings += ran && row->request->effect == EFFECT_WORK;
}

static void call_returned(struct row *row)
{
    const struct call_outcome *outcome = row->outcome = &row->call->outcome;
    row->self_ns = outcome->self_before_ns + outcome->self_after_ns;
    row->start_ns = row->request->enter_ns + outcome->self_before_ns;
    row->api_ns = outcome->leave_ns - row->request->enter_ns - row->self_ns;
    row->tags |= outcome->tags | (outcome->error ? TAG_FAILED : 0U);
    if (outcome->error)
        row->tags &= ~(unsigned)(TAG_FIRST | TAG_CAPTURED | TAG_SERIALIZED | TAG_THINNED);
    if (waiting_proves_end(row))
        end_work_awaited_by(row);
    if (waiting_proves_end(row) && !row->request->event)
        harm_note_drain(row);
    waiting_end(row);
    DL_DELETE2(open_calls, row, open_prev, open_next);
    if (row->lane)
        row->lane->open_calls--;

    if (lane_holds(row) && outcome->untimed)
        leave_lane_untimed(row);
    if (!lane_holds(row)) {
        waiting_measure(row, UNKNOWN_NS);
        write_and_free(row);
    } else if (timer_of(row->request)->bounds_earlier_work(row)) {
        lane_clear_untimed(row->lane, row->id);
    }
}

static struct row *first_to_return(void)
{
    struct row *first = NULL;
    for (struct row *row = open_calls; row; row = row->open_next) {
        if (call_has_ended(row->call, pass_horizon_ns) &&
            (!first || row->call->outcome.leave_ns < first->call->outcome.leave_ns))
            first = row;
    }
    return first;
}

static bool sweep_one_step(void)
{
    struct row *ending = NULL;
    int64_t end_ns = NEVER;
    for (struct lane *lane = busy_lanes; lane; lane = lane->busy_next) {
        int64_t lane_end_ns = next_end_ns(lane);
        if (lane_end_ns == NOT_YET_TOLD) {
            pass_horizon_ns = min_ns(pass_horizon_ns, moment_ns);
            return false;
        }
        if (lane_end_ns < end_ns) {
            end_ns = lane_end_ns;
            ending = lane->operations;
        }
    }
    /* After the events, since a stand-in can take calls while those are read. And in this order: a
     * call that we can see entering is one whose thread's last we see returned. */
    struct call *entering = arrivals_peek();
    struct row *returning = first_to_return();
    int64_t enter_ns = entering ? entering->request.enter_ns : NEVER;
    int64_t return_ns = returning ? returning->call->outcome.leave_ns : NEVER;
    int64_t next_ns = min_ns(end_ns, min_ns(return_ns, enter_ns));
    if (next_ns > pass_horizon_ns)
        return false;
    moment_ns = max_ns(moment_ns, next_ns);
    pacing_advance(next_ns, open_calls || busy_lanes);
    if (ending && end_ns == next_ns)
        operation_ended(ending, end_ns);
    else if (returning && return_ns == next_ns)
        call_returned(returning);
    else
        return entering && call_entered(entering);
    return true;
}

void sweep_write_pending(int64_t began_before_ns)
{
    open_ranges_write_pending(began_before_ns);
    while (young_rows && young_rows->request->enter_ns < began_before_ns) {
        call_row_write_pending(young_rows);
        leave_young_rows(young_rows);
        cut_if_full(false);
    }
}

static void rejoin_young_rows(struct row *row)
{
    if (!row->young_prev)
        DL_PREPEND2(young_rows, row, young_prev, young_next);
}

void sweep_renew_pending(unsigned most)
{
    for (struct row *row = open_calls; row && most; row = row->open_next, most--)
        rejoin_young_rows(row);
    for (struct lane *lane = busy_lanes; lane && most; lane = lane->busy_next, most--)
        rejoin_young_rows(lane->operations);
}

void sweep_write_pending_ahead(int64_t began_before_ns)
{
    sweep_write_pending(began_before_ns);
    arrivals_write_pending(began_before_ns);
}

static bool began_in(const struct row *row, int64_t from_ns, int64_t to_ns)
{
    return row->start_ns >= from_ns && row->start_ns < to_ns;
}

bool sweep_owes_rows_begun_in(int64_t from_ns, int64_t to_ns)
{
    for (const struct row *row = open_calls; row; row = row->open_next) {
        if (began_in(row, from_ns, to_ns))
            return true;
    }
    for (const struct lane *lane = busy_lanes; lane; lane = lane->busy_next) {
        for (const struct row *row = lane->operations; row; row = row->lane_next) {
            if (began_in(row, from_ns, to_ns))
                return true;
        }
    }
    return false;
}

void sweep_drop_backlog(bool dropping)
{
    drops_backlog = dropping;
}

static bool is_in_use(const struct context *context)
{
    const struct row *row = open_calls;
    while (row && row->request->context != context)
        row = row->open_next;
    return row || context->history.busy_lanes;
}

/* Programs can make contexts without end. */
static void spare_disused_contexts(void)
{
    for (struct context *context = all_contexts(); context; context = context->next) {
        if (!context_is_disused(context, moment_ns) || is_in_use(context))
            continue;
        lanes_forget(context);
        harm_forget(context);
        context_make_spare(context);
    }
}

static bool make_pass(int64_t horizon_ns)
{
    pass++;
    pass_horizon_ns = horizon_ns;
    timers_take_in(moment_ns);
    call_buffer_survey();
    bool active = false;
    while (sweep_one_step()) {
        active = true;
        if (part_is_full(false)) {
            notes_sweep_before(moment_ns);
            cut_if_full(false);
        }
    }
    moment_ns = max_ns(moment_ns, pass_horizon_ns);
    active |= notes_sweep_before(pass_horizon_ns);
    recording_advance(pass_horizon_ns);
    cut_if_full(false);
    sweep_write_pending(horizon_ns - PENDING_AFTER_NS);
    pacing_publish();
    meta_write_busy_streams(false);
    lanes_trim();
    spare_disused_contexts();
    return active || busy_lanes;
}

struct sweep_pass sweep_until(int64_t wanted_ns, bool is_urgent)
{
    timers_ask(is_urgent);
    bool is_busy = make_pass(wanted_ns);
    return (struct sweep_pass){pass_horizon_ns, is_busy};
}

void sweep_finish(int64_t exit_ns)
{
    make_pass(exit_ns);
    open_ranges_abandon(exit_ns);
    for (struct row *row = open_calls, *next; row; row = next) {
        next = row->open_next;
        if (call_has_ended(row->call, NEVER)) {
            call_returned(row);
            continue;
        }
        DL_DELETE2(open_calls, row, open_prev, open_next);
        if (lane_holds(row))
            lane_remove(row);
        row->tags |= TAG_UNFINISHED;
        write_and_free(row);
    }
    while (busy_lanes) {
        int64_t end_ns = next_end_ns(busy_lanes);
        operation_ended(busy_lanes->operations, end_ns < NOT_YET_TOLD ? end_ns : UNKNOWN_NS);
        cut_if_full(false);
    }
    timers_take_in(NEVER);
}
