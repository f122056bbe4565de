#include "preload/timing/cupti/delivery.h"

#include "preload/base/io_thread.h"
#include "preload/buffer/call_buffer.h"
#include "preload/buffer/notes.h"
#include "preload/timing/cupti/client.h"
#include "preload/timing/cupti/records.h"
#include "preload/timing/cupti/tuning.h"

struct delivery delivery;

/* Not if the sweep waits for another context, whose work would lose its times for nothing. */
static bool an_ending_is_overdue(int64_t now)
{
    static int64_t since_ns;
    bool is_ending = delivery.awaited && delivery.awaited->closing;
    since_ns = !is_ending ? 0 : since_ns ? since_ns : now;
    return is_ending && now - since_ns > FORCE_BEFORE_END_NS;
}

/* A long queue of graphs holds many buffers too, but keeps giving the oldest back. */
static int64_t stuck_for_ns(struct lent_buffers lent, int64_t now)
{
    static int64_t oldest_ns, since_ns;
    if (lent.oldest_ns != oldest_ns)
        since_ns = now;
    oldest_ns = lent.oldest_ns;
    return now - since_ns;
}

void delivery_ask(bool is_urgent)
{
    static int64_t flushed_ns;
    struct lent_buffers lent = records_lent();
    int64_t now = now_ns(), stuck_ns = stuck_for_ns(lent, now);
    bool by_force = an_ending_is_overdue(now);
    by_force |=
        stuck_ns > WITHHELD_TOO_LONG_NS && (call_buffer_is_half_full() || notes_are_running_out());
    by_force |= stuck_ns > MANY_WITHHELD_TOO_LONG_NS && lent.count > MAX_WITHHELD_BUFFERS;
    /* Each flush leaves a buffer part full, and all of those are withheld behind a long kernel. */
    int64_t pause_ns =
        max_ns(RECORD_FLUSH_EVERY_NS, lent.count > 1 ? stuck_ns / NEGLIGIBLE_SHARE : 0);
    bool is_due = lent.count && (by_force || is_urgent || now - flushed_ns >= pause_ns);
    flushed_ns = is_due ? now : flushed_ns;
    int64_t settled_ns = delivery.settled_ns;
    watchdog_enter_driver();
    client_collect(!is_due ? NO_FLUSH : by_force ? BY_FORCE : WHAT_HAS_FINISHED);
    client_rest(settled_ns);
    watchdog_leave_driver();
}

void delivery_take_in(int64_t swept_ns)
{
    bool has_context = false;
    for (const struct context *context = all_contexts(); context; context = context->next)
        has_context |= !context->closed;
    delivery.is_over = !has_context || !client_is_ours();
    delivery.awaited = NULL;
    records_expire(swept_ns - UNCLAIMED_RECORD_NS);
    delivery.settled_ns = records_take_in();
}
