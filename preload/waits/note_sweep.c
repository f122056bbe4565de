#include "preload/waits/note_sweep.h"

#include "preload/base/clock.h"
#include "preload/buffer/call_buffer.h"
#include "preload/clocks/readings.h"
#include "preload/ranges/range.h"
#include "preload/waits/cuts.h"
#include "preload/waits/open_ranges.h"
#include "preload/window/window.h"
#include "preload/writer/recording.h"
#include "preload/writer/rows.h"

int64_t notes_swept_ns;

/* A coarse clock can give a call the same time as the notes on both sides of it. */
static bool comes_before(const struct note *note, int64_t time_ns)
{
    return note->time_ns < time_ns ||
           (note->time_ns == time_ns && call_buffer_has_taken(note->tid, note->calls_before));
}

static void sweep_clock_read(struct note *note)
{
    unsigned tags = 0;
    uint64_t range_id = open_ranges_enclosing(note->tid, note->time_ns, &tags);
    if (recording_lets_in(note->time_ns))
        clock_row_write((struct reading *)note, range_id, tags);
    note_give_back(note);
}

static void sweep_switch(struct window_note *note)
{
    if (note->opens)
        cut_if_full_before_window();
    recording_note_hold(note->opens, note->note.time_ns);
    note_give_back(&note->note);
}

static void sweep_range_opened(struct range *range)
{
    if (range->holds_window) {
        cut_if_full_before_window();
        recording_note_hold(true, range->opened.time_ns);
    }
    range->id = 0;
    if (recording_lets_in(range->opened.time_ns)) {
        open_ranges_add(range);
        recording_rows_owed++;
    }
}

static void sweep_range_closed(struct range *range)
{
    if (range->holds_window)
        recording_note_hold(false, range->closed.time_ns);
    if (range->id) {
        open_ranges_close(range);
        recording_rows_owed--;
    }
    note_give_back(&range->opened);
}

static void sweep(struct note *note)
{
    if (note->kind == NOTE_CLOCK_READ)
        sweep_clock_read(note);
    else if (note->kind == NOTE_WINDOW)
        sweep_switch((struct window_note *)note);
    else if (note->kind == NOTE_RANGE_OPENED)
        sweep_range_opened((struct range *)note);
    else
        sweep_range_closed((struct range *)((char *)note - offsetof(struct range, closed)));
}

bool notes_sweep_before(int64_t time_ns)
{
    bool any = false;
    for (struct note *note; (note = notes_peek()) && comes_before(note, time_ns); any = true) {
        notes_pop();
        notes_swept_ns = max_ns(notes_swept_ns, note->time_ns);
        sweep(note);
        cut_if_full(false);
    }
    notes_swept_ns = max_ns(notes_swept_ns, time_ns);
    return any;
}
