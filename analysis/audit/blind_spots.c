#include "analysis/audit/blind_spots.h"

#include "analysis/audit/warnings.h"
#include "analysis/support/utc.h"
#include "analysis/trace/call.h"
#include "format/known_version.h"

#include <inttypes.h>

/* In the driver's numbering and the runtime's alike. */
static const char *meaning_of(int64_t error)
{
    static const char *const meanings[] = {[2] = " (out of memory)",
                                           [3] = " (CUDA could not start)",
                                           [34] = " (the driver is the toolkit's stub)",
                                           [35] = " (there is no driver, or it is too old)",
                                           [46] = " (the GPU is unavailable)",
                                           [100] = " (no GPU is visible)"};
    return (size_t)error < COUNT_OF(meanings) && meanings[error] ? meanings[error] : "";
}

void blind_spots_add(struct blind_spots *spots, const struct row *row)
{
    spots->nvtx_taken |= row_is_meta(row, META_NVTX) && strcmp(row->detail, NVTX_TAKEN) == 0;
    if (!(row->tags & TAG_FAILED)) {
        spots->work_ran |= is_launch_kind(row->kind) || is_copy_kind(row->kind);
        return;
    }
    int64_t error = row_detail_number(row, DETAIL_ERROR);
    if (spots->work_ran || error == UNMEASURED ||
        (spots->first_failure && row->id >= spots->first_failure_id))
        return;
    free(spots->first_failure);
    spots->first_failure =
        format_text("%s, with error %" PRId64 "%s", row->api, error, meaning_of(error));
    spots->first_failure_id = row->id;
}

static bool is_newer_than_hooks(const char *driver)
{
    char *end = NULL;
    long major = driver ? strtol(driver, &end, 10) : 0;
    long minor = end && *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    return major > CUDA_MAJOR(KNOWN_CUDA_VERSION) ||
           (major == CUDA_MAJOR(KNOWN_CUDA_VERSION) && minor > CUDA_MINOR(KNOWN_CUDA_VERSION));
}

/* "from 60.0 s to 180 s of the run (03:01:00 to 03:03:00 UTC)". The caller frees it. */
static char *describe_stretch(const struct windows *windows)
{
    const struct spans *open = &windows->open;
    int64_t from_ns = spans_start_after(open, 0), to_ns = open->list[open->count - 1].to_ns;
    char *text =
        format_text("from %s to %s of the run", units_time(from_ns).text, units_time(to_ns).text);
    if (windows->origin_ns != UNMEASURED)
        append_text(&text, " (%s to %s UTC)", utc_time(unix_time_ns(windows, from_ns)).text,
                    utc_time(unix_time_ns(windows, to_ns)).text);
    return text;
}

static void warn_of_parts(const struct windows *windows, const char *path, struct map *warnings)
{
    const struct part_count *parts = &windows->parts;
    if (parts_missing_between(parts))
        warnings_add(warnings, WARNING_MISSING_PARTS, path, parts_missing_between(parts),
                     "between parts %" PRId64 " and %" PRId64 " could not be found, so the figures "
                     "leave out that time",
                     parts->first, parts->last);
    if (parts->first <= 1 && !parts->goes_on)
        return;
    char *text = parts->count == 1 ? format_text("this is part %" PRId64, parts->first)
                                   : format_text("these are parts %" PRId64 " to %" PRId64,
                                                 parts->first, parts->last);
    char *stretch =
        windows->open.count ? describe_stretch(windows) : copy_text("with no window open");
    warnings_add(warnings, WARNING_PARTS, path, 1, "%s of a longer trace, %s; %s", text, stretch,
                 parts->first <= 1 ? "it goes on in later parts"
                 : parts->goes_on  ? "give their folder to read all that are kept"
                                   : "earlier parts were dropped, or not given");
    free(stretch);
    free(text);
}

static void warn_of_windows(const struct windows *windows, const char *path, int64_t wall_ns,
                            struct map *warnings)
{
    bool has_reason = has_window_settings(windows) || windows->reached_cap;
    if (!has_windows(windows) || is_block(windows) ||
        (lacks_parts(windows) && !(has_reason && windows->openings.count)))
        return;
    char *settings = windows_describe(windows);
    int64_t count = (int64_t)windows->openings.count;
    if (!count)
        warnings_add(warnings, WARNING_NEVER_OPENED, path, 1,
                     "nothing was recorded, because the window (%s) never opened%s%s", settings,
                     wall_ns == UNMEASURED ? "" : " in the run's ",
                     wall_ns == UNMEASURED ? "" : units_time(wall_ns).text);
    else if (windows->reached_cap)
        warnings_add(warnings, WARNING_MAX_SIZE, path, 1,
                     "recording stopped when the trace reached SYNCPROF_MAX_SIZE, so the figures "
                     "cover %s of the run's %s",
                     units_time(windows->recorded_ns).text, units_time(wall_ns).text);
    else if (windows->every_ns)
        warnings_add(warnings, WARNING_WINDOW, path, 1,
                     "the figures cover %s %s of %s every %s, which is %s of the run's %s",
                     units_count(count).text, plural(count, "burst", "bursts"),
                     units_time(windows->duration_ns).text, units_time(windows->every_ns).text,
                     units_time(windows->recorded_ns).text, units_time(wall_ns).text);
    else
        warnings_add(warnings, WARNING_WINDOW, path, 1,
                     "the window (%s) opened %s, for %s of the run's %s; the figures cover "
                     "that, and the GPU work issued in it",
                     settings, units_times(count).text, units_time(windows->recorded_ns).text,
                     units_time(wall_ns).text);
    free(settings);
}

void blind_spots_warn(const struct blind_spots *spots, const struct process *process,
                      struct map *warnings)
{
    if (!spots->work_ran && spots->first_failure)
        warnings_add(
            warnings, WARNING_CUDA_FAILED, process->path, 1,
            "no GPU work ran, and the first call to fail was %s; 'syncprof doctor' may say "
            "why",
            spots->first_failure);
    warn_of_parts(&process->windows, process->path, warnings);
    warn_of_windows(&process->windows, process->path, process->wall_ns, warnings);
    if (spots->nvtx_taken)
        warnings_add(
            warnings, WARNING_NVTX_TAKEN, process->path, 1,
            "no NVTX range was recorded, because NVTX_INJECTION64_PATH named another tool");
    if (!process->profiler && is_newer_than_hooks(process->driver))
        warnings_add(
            warnings, WARNING_NEW_DRIVER, process->path, 1,
            "the driver is for CUDA %.20s, and syncprof knows the functions up to %d.%d, so "
            "calls of any that were added or changed since have no row",
            process->driver, CUDA_MAJOR(KNOWN_CUDA_VERSION), CUDA_MINOR(KNOWN_CUDA_VERSION));
}

void blind_spots_release(struct blind_spots *spots)
{
    free(spots->first_failure);
}
