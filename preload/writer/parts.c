#include "preload/writer/parts.h"

#include "preload/base/tuning.h"
#include "preload/window/plan.h"
#include "preload/writer/csv.h"
#include "preload/writer/file/trace_file.h"
#include "preload/writer/losses.h"
#include "preload/writer/meta_rows.h"
#include "preload/writer/recording.h"

static int64_t usual_bytes(void)
{
    return plan.keep_bytes / PARTS_TO_KEEP;
}

/* Opening rows can be longer than the margin that is kept under the size cap. */
static bool another_may_follow(void)
{
    return plan.keep_bytes &&
           (!plan.max_bytes || plan.max_bytes - trace_file_bytes() >= SMALLEST_MAX_SIZE);
}

/* A part is cut where that splits least, and less choosily as it grows. What trails a window is
 * better left with it than made a part in which nothing was recorded. */
bool part_is_full(bool is_quiet)
{
    if (!another_may_follow())
        return false;
    int64_t excess_bytes = trace_file_part_bytes() - usual_bytes();
    if (excess_bytes < 0)
        return false;
    return excess_bytes >= usual_bytes() ||
           (recording_is_on() && (is_quiet || excess_bytes >= usual_bytes() / PART_EXCESS_ONE_IN));
}

bool part_is_full_before_window(void)
{
    static int64_t at_last_window_bytes;
    if (!another_may_follow() || recording_is_on() || recording_is_nearly_full())
        return false;
    int64_t window_bytes = trace_file_written_bytes() - at_last_window_bytes;
    at_last_window_bytes += window_bytes;
    return trace_file_part_bytes() >= usual_bytes() / SMALLEST_PART_ONE_IN &&
           trace_file_part_bytes() + window_bytes >= usual_bytes();
}

unsigned part_spare_rows(void)
{
    return (unsigned)min_ns(usual_bytes() / CAP_BYTES_PER_ROW, INT32_MAX);
}

bool part_can_hold(unsigned rows)
{
    return !trace_file_part_bytes() || rows <= plan.keep_bytes / CAP_BYTES_PER_ROW;
}

/* Until the next part has its name, the end of this one is only a draft, which the last words of a
 * failure take the place of. */
bool part_begin_next(int64_t time_ns)
{
    time_ns = recording_end_part(time_ns);
    meta_write_busy_streams(true);
    if (!trace_file_begin_draft())
        return false;
    meta_write_closing(time_ns, ENDING_NEXT_PART);
    if (!trace_file_end_part())
        return false;
    csv_header();
    meta_write_opening();
    meta_write_part();
    recording_begin_part();
    if (!trace_file_open_part())
        return false;
    losses_begin_part();
    meta_begin_part();
    return true;
}
