#include "preload/waits/cuts.h"

#include "preload/timing/lanes.h"
#include "preload/waits/note_sweep.h"
#include "preload/waits/open_ranges.h"
#include "preload/waits/sweep.h"
#include "preload/writer/csv.h"
#include "preload/writer/parts.h"

/* No later than the notes have been swept, since the next of them may close the window. */
static void cut(void)
{
    static int64_t renewed_at;
    open_ranges_end_part(part_spare_rows());
    /* Pending rows that filled a part by themselves would do so for ever. */
    int64_t progress = csv_final_rows() + window_openings;
    if (!part_begin_next(notes_swept_ns) || progress == renewed_at)
        return;
    renewed_at = progress;
    open_ranges_renew_pending(part_spare_rows());
    sweep_renew_pending(part_spare_rows());
}

void cut_if_full(bool is_quiet)
{
    if (part_is_full(is_quiet))
        cut();
}

void cut_if_full_before_window(void)
{
    if (part_is_full_before_window())
        cut();
}
