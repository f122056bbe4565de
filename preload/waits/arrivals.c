#include "preload/waits/arrivals.h"

#include "preload/base/clock.h"
#include "preload/base/tables.h"
#include "preload/buffer/call_buffer.h"
#include "preload/waits/cuts.h"
#include "preload/writer/csv.h"
#include "preload/writer/recording.h"
#include "preload/writer/rows.h"

/* Taken from the buffers ahead of the sweep. They are not yet open, so those links are free. */
static struct row *promised;
static struct call *peeked;

struct call *arrivals_peek(void)
{
    return peeked = promised ? promised->call : call_buffer_peek();
}

static struct row *row_for(struct call *call)
{
    struct row *row = malloc(sizeof *row);
    if (!row)
        return NULL;
    *row = (struct row){
        .call = call,
        .request = &call->request,
        .id = csv_new_id(),
        .tid = call_buffer_take(),
        .tags = call->request.tags,
        .start_event_ns = UNKNOWN_NS,
        .end_event_ns = UNKNOWN_NS,
        .start_ns = call->request.enter_ns,
        .api_ns = UNKNOWN_NS,
        .self_ns = UNKNOWN_NS,
        .blocked_ns = UNKNOWN_NS,
        .queue_ns = UNKNOWN_NS,
        .exec_ns = UNKNOWN_NS,
        .gpu_start_ns = UNKNOWN_NS,
    };
    recording_rows_owed++;
    return row;
}

struct row *arrivals_take(void)
{
    struct row *row = promised;
    if (!row)
        return row_for(peeked);
    DL_DELETE2(promised, row, open_prev, open_next);
    return row;
}

bool arrivals_has_row(void)
{
    return promised;
}

void arrivals_skip(void)
{
    call_buffer_take();
    call_release(peeked);
}

void arrivals_write_pending(int64_t began_before_ns)
{
    call_buffer_survey();
    for (struct call *call;
         (call = call_buffer_peek()) && call->request.enter_ns < began_before_ns;) {
        struct row *row = recording_has_room_at(call->request.enter_ns) ? row_for(call) : NULL;
        if (!row)
            return;
        call_row_write_pending(row);
        row->has_pending_row = true;
        DL_APPEND2(promised, row, open_prev, open_next);
        cut_if_full(false);
    }
}
