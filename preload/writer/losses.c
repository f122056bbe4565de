#include "preload/writer/losses.h"

#include "preload/base/io_thread.h"
#include "preload/base/message.h"
#include "preload/base/notice.h"
#include "preload/base/tuning.h"
#include "preload/buffer/call_buffer.h"
#include "preload/window/window.h"
#include "preload/writer/file/descriptor.h"
#include "preload/writer/file/trace_file.h"
#include "preload/writer/meta_rows.h"

#include <errno.h>
#include <string.h>

static uint64_t thrown_away, count_in_file, counted_in_earlier_parts;
static int64_t counted_at_ns;

void losses_add_call(void)
{
    thrown_away++;
}

uint64_t losses_dropped_calls(void)
{
    uint64_t unwritten = trace_file_error() ? trace_file_lost_calls() : 0;
    return call_buffer_dropped() + thrown_away + unwritten + window_missed_calls();
}

uint64_t losses_close_count(void)
{
    count_in_file = losses_dropped_calls();
    return count_in_file - counted_in_earlier_parts;
}

void losses_begin_part(void)
{
    counted_in_earlier_parts = count_in_file;
}

static const char *cause(void)
{
    return trace_file_error() == ENOENT ? "it was deleted" : strerror(trace_file_error());
}

static void write_last_words(void)
{
    meta_write_failure(cause(), count_in_file - counted_in_earlier_parts);
}

bool losses_update(int64_t time_ns, bool is_final)
{
    static bool has_failed, has_spoken;
    bool is_new_failure = trace_file_error() && !has_failed;
    if (is_new_failure && !window_is_barred())
        window_bar(true);
    has_failed = trace_file_error();
    if (has_failed && !has_spoken && !io_thread_is_current()) {
        message("cannot write %s: %s; the trace stops here and the program runs on",
                trace_file_name(), cause());
        has_spoken = true;
    }
    uint64_t count = losses_dropped_calls();
    bool is_due = count != count_in_file && (is_final || time_ns - counted_at_ns >= RECOUNT_NS);
    if (!is_due && !is_new_failure)
        return true;
    count_in_file = count;
    counted_at_ns = time_ns;
    if (has_failed) {
        bool is_explained = trace_file_write_last_words(write_last_words);
        if (is_new_failure)
            notice_send(is_explained || !descriptor_can_rewrite() ? NOTICE_CUT_SHORT
                                                                  : NOTICE_UNWRITTEN,
                        "cannot write %s: %s", descriptor_title(), cause());
        return is_explained;
    }
    if (!is_final)
        meta_write_number(META_DROPPED_ROWS, (int64_t)(count - counted_in_earlier_parts));
    return true;
}
