#include "analysis/audit/audit.h"

#include "analysis/audit/foreign.h"
#include "analysis/audit/timer.h"
#include "analysis/audit/warnings.h"
#include "analysis/input/torch/reader.h"
#include "analysis/support/units.h"
#include "analysis/support/utf8.h"

#include <inttypes.h>

/* Names a call for the user, as in `to cuLaunchKernel (scale)`. The caller frees it. */
static char *describe(const char *api, const char *name, const char *kind)
{
    if (*api && *name)
        return format_text("to %s (%s)", api, name);
    return *api ? format_text("to %s", api) : format_text("(%s)", *name ? name : kind);
}

static void note_stuck_work(struct audit *audit, int64_t id, const char *call)
{
    if (id == UNMEASURED || (audit->stuck_count++ && id > audit->oldest_stuck_id))
        return;
    free(audit->oldest_stuck_call);
    audit->oldest_stuck_call = copy_text(call);
    audit->oldest_stuck_id = id;
}

bool audit_add(struct audit *audit, const struct row *row, struct problem *problem)
{
    const char *path = audit->process->path;
    if (!census_add(&audit->census, row, problem))
        return false;
    if (row->kind == KIND_UNKNOWN) {
        warnings_add(audit->warnings, WARNING_UNKNOWN_KIND, path, 1,
                     "of the unknown kind \"%.40s\" had to be left out", row->kind_text);
        return true;
    }
    blind_spots_add(&audit->blind_spots, row);
    if (row_is_meta(row, META_LACKS))
        warnings_add(audit->warnings, WARNING_LACKS, strstr(row->detail, TORCH_RECORDS) ? "" : path,
                     1, "%.400s", row->detail);
    audit->has_version |= row_is_meta(row, META_VERSION);
    if (row->kind == KIND_META || row->kind == KIND_PENDING)
        return true;

    if (row->id != UNMEASURED && !id_set_add(&audit->final_ids, row->id))
        return FAIL(problem, row->line,
                    "id %" PRId64 " appears twice, so its call would count twice", row->id);
    if ((row->tags & TAG_UNFINISHED) && row->kind != KIND_RANGE) {
        char *call = describe(row->api, row->name, row->kind_text);
        warnings_add(audit->warnings, WARNING_UNFINISHED, path, 1,
                     "%s had not finished when the process or its context ended", call);
        if (row->api_ns != UNMEASURED)
            note_stuck_work(audit, row->id, call);
        else if (!audit->unreturned_call)
            audit->unreturned_call = copy_text(call);
        free(call);
    }
    own_effects_add(&audit->own_effects, row);
    return true;
}

/* The caller frees it. */
static char *why_cut_short(const struct process *process)
{
    const struct windows *windows = &process->windows;
    /* A sort moves `end` up, so a cut can spare it. */
    if (process->complete)
        return copy_text("the file was cut short, and its last rows may be missing");
    if (process->write_error)
        return format_text("the trace was cut short, because its file could not be written: %.100s",
                           process->write_error);
    if (windows->every_ns && windows->closings.count == windows->openings.count)
        return copy_text("the trace ends between two bursts: its process was killed or is still "
                         "running");
    if (windows->closings.count && windows->closings.count == windows->openings.count)
        return copy_text("the trace was cut short after its last window had closed: its process "
                         "was killed or is still running");
    return copy_text("the trace was cut short, or has lost its end row: its process was killed or "
                     "is still running, or the file was cut or filtered, so calls may be missing");
}

static void warn_of_cut(struct audit *audit, int64_t cut_line)
{
    char *text = why_cut_short(audit->process);
    if (cut_line)
        append_text(&text, "; line %" PRId64 " is incomplete and was left out", cut_line);
    warnings_add(audit->warnings, WARNING_CUT_SHORT, audit->process->path, 1, "%s", text);
    free(text);
}

/* A trace that someone wrote by hand never had them. */
static void warn_of_lost_columns(const struct audit *audit, unsigned absent)
{
    /* Without these a report says less, but nothing wrong. */
    const unsigned harmless = 1U << COLUMN_PID | 1U << COLUMN_GRID | 1U << COLUMN_BLOCK;
    char *names = copy_text("");
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        if ((absent & ~harmless) >> column & 1)
            append_text(&names, "%s%s", *names ? ", " : "", column_names[column]);
    if (*names && audit->has_version)
        warnings_add(audit->warnings, WARNING_LOST_COLUMNS, audit->process->path,
                     __builtin_popcount(absent & ~harmless),
                     "that syncprof wrote had been removed, which can change the answer: %s",
                     names);
    free(names);
}

/* More would not fit a verdict. */
#define WITHHELD_NAMES 3
#define WITHHELD_NAME_COLUMNS 60

static char *describe_withheld(const struct audit *audit)
{
    char *text =
        format_text("Ended while stuck: a call %s never returned, and the GPU never finished "
                    "one of %s operations:",
                    audit->unreturned_call, units_count(audit->stuck_count).text);
    const char *name = map_first(&audit->withheld);
    for (size_t i = 0; name && i < WITHHELD_NAMES; i++, name = map_next(name))
        append_text(&text, "%s `%.*s`", i ? "," : "", (int)utf8_fit(name, WITHHELD_NAME_COLUMNS),
                    name);
    append_text(&text, "%s. CUPTI cannot tell which, but --timing events can.",
                name ? " and others" : "");
    return text;
}

/* A range that is left open is no sign of a hang. */
static void warn_of_pending(struct audit *audit, const struct trace *trace)
{
    const char *path = audit->process->path;
    for (uint32_t i = 0; i < trace->pending_count; i++) {
        const struct pending_call *each = &trace->pending[i];
        const struct label *label = label_at(trace, each->call.label);
        char *call = describe(label->api, label->name, kind_names[KIND_PENDING]);
        bool is_withheld = each->awaits_gpu && !used_events(audit->process);
        const char *state = is_withheld        ? "been timed by CUPTI"
                            : each->awaits_gpu ? "finished on the GPU"
                                               : "returned";
        warnings_add(audit->warnings, WARNING_PENDING, path, 1,
                     "%s had not %s when the trace ended; the tables leave this out", call,
                     each->is_whole ? "been written" : state);
        if (is_withheld && !each->has_ended) {
            audit->withheld_count++;
            map_keep_text(&audit->withheld, label_title(label));
        }
        if (each->awaits_gpu && !each->has_ended)
            note_stuck_work(audit, each->call.id, call);
        else if (!each->awaits_gpu && !each->is_whole && !audit->unreturned_call)
            audit->unreturned_call = copy_text(call);
        free(call);
    }
    /* Behind a hung kernel there can be a full queue of others, with more warnings than are shown.
     */
    if (audit->stuck_count > 1 && !audit->withheld_count)
        warnings_add(audit->warnings, WARNING_OLDEST_UNFINISHED, path, 1,
                     "of %" PRId64 " operations that never finished, the oldest is the call %s, "
                     "with id %" PRId64 "; if the program hung, look there first",
                     audit->stuck_count, audit->oldest_stuck_call, audit->oldest_stuck_id);
}

static void warn_of_drops(const struct process *process, struct map *warnings)
{
    if (process->dropped_rows > 0)
        warnings_add(warnings, WARNING_DROPPED_ROWS, process->path, process->dropped_rows,
                     "got no row because %s, so counts and totals are too low",
                     why_rows_were_dropped(process));
    if (process->dropped_timings > 0)
        warnings_add(warnings, WARNING_DROPPED_TIMINGS, process->path, process->dropped_timings,
                     "could not be timed on the GPU, so queue and execution totals are too low");
    if (process->dropped_ranges > 0)
        warnings_add(warnings, WARNING_DROPPED_RANGES, process->path, process->dropped_ranges,
                     "got no row because too many were open or unwritten at once, so the ranges' "
                     "counts and times are too low");
    if (process->dropped_clock_reads > 0)
        warnings_add(warnings, WARNING_DROPPED_CLOCK_READS, process->path,
                     process->dropped_clock_reads,
                     "got no row because too many were unwritten at once, so a stopwatch may be "
                     "missed, or paired with the wrong read");
}

void audit_finish(struct audit *audit, const struct trace *trace, struct ending ending)
{
    const struct process *process = audit->process;
    if (!process->complete || ending.is_cut)
        warn_of_cut(audit, ending.cut_line);
    if (ending.cut_part)
        warnings_add(audit->warnings, WARNING_CUT_SHORT, process->path, 1,
                     "part %" PRId64 " was cut short, so calls at its end are missing",
                     ending.cut_part);
    warn_of_lost_columns(audit, ending.absent_columns);
    census_warn(&audit->census, process, trace, &ending, audit->warnings);
    warn_of_drops(process, audit->warnings);
    warn_of_profiler(process, audit->warnings);
    warn_of_timer(process, trace, audit->warnings);
    own_effects_warn(&audit->own_effects, process, audit->warnings);
    blind_spots_warn(&audit->blind_spots, process, audit->warnings);
    warn_of_pending(audit, trace);
}

char *audit_describe_hang(const struct audit *audit)
{
    if (!audit->unreturned_call || !audit->stuck_count || audit->process->windows.parts.goes_on)
        return NULL;
    if (audit->withheld_count && audit->stuck_count > 1)
        return describe_withheld(audit);
    return format_text(
        "Ended while stuck: a call %s never returned, and the GPU never finished the "
        "call %s.",
        audit->unreturned_call, audit->oldest_stuck_call);
}

void audit_release(struct audit *audit)
{
    blind_spots_release(&audit->blind_spots);
    census_release(&audit->census);
    id_set_clear(&audit->final_ids);
    map_clear(&audit->withheld, NULL);
    free(audit->oldest_stuck_call);
    free(audit->unreturned_call);
}
