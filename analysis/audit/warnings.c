#include "analysis/audit/warnings.h"

#include "analysis/support/containers.h"
#include "analysis/support/message.h"

#include <inttypes.h>

static const struct {
    const char *name;
    const char *one, *many; /* what it counts, if anything */
} kinds[WARNING_KIND_COUNT] = {
    [WARNING_NEVER_OPENED] = {"window_never_opened", NULL, NULL},
    [WARNING_CUDA_FAILED] = {"cuda_failed", NULL, NULL},
    [WARNING_CUT_SHORT] = {"cut_short", NULL, NULL},
    [WARNING_MAX_SIZE] = {"max_size", NULL, NULL},
    [WARNING_MISSING_PARTS] = {"missing_parts", "part", "parts"},
    [WARNING_DROPPED_ROWS] = {"dropped_rows", "call", "calls"},
    [WARNING_DROPPED_TIMINGS] = {"dropped_timings", "operation", "operations"},
    [WARNING_DROPPED_RECORDS] = {"dropped_records", "record", "records"},
    [WARNING_UNMATCHED_RECORDS] = {"unmatched_records", "record", "records"},
    [WARNING_DROPPED_RANGES] = {"dropped_ranges", "NVTX range", "NVTX ranges"},
    [WARNING_DROPPED_CLOCK_READS] = {"dropped_clock_reads", "clock read", "clock reads"},
    [WARNING_LOST_ROWS] = {"lost_rows", NULL, NULL},
    [WARNING_LOST_COLUMNS] = {"lost_columns", "column", "columns"},
    [WARNING_UNPLACED_NODES] = {"unplaced_nodes", "node", "nodes"},
    [WARNING_UNKNOWN_KIND] = {"unknown_kind", "row", "rows"},
    [WARNING_OLDEST_UNFINISHED] = {"oldest_unfinished", NULL, NULL},
    [WARNING_PENDING] = {"pending", "call", "calls"},
    [WARNING_UNFINISHED] = {"unfinished", "call", "calls"},
    [WARNING_NOTHING_SELECTED] = {"nothing_selected", NULL, NULL},
    [WARNING_MISSING_RANKS] = {"missing_ranks", "rank", "ranks"},
    [WARNING_SEVERAL_RUNS] = {"several_runs", NULL, NULL},
    [WARNING_LEFTOVER] = {"leftover", NULL, NULL},
    [WARNING_RUN_OR_PART] = {"run_or_part", NULL, NULL},
    [WARNING_COPIED_TRACE] = {"copied_trace", NULL, NULL},
    [WARNING_DIFFERENT_GPU] = {"different_gpu", NULL, NULL},
    [WARNING_DIFFERENT_DRIVER] = {"different_driver", NULL, NULL},
    [WARNING_DIFFERENT_SETTINGS] = {"different_settings", NULL, NULL},
    [WARNING_DIFFERENT_HOST_SPEED] = {"different_host_speed", NULL, NULL},
    [WARNING_DIFFERENT_RANKS] = {"different_ranks", NULL, NULL},
    [WARNING_DIFFERENT_LENGTH] = {"different_length", NULL, NULL},
    [WARNING_DIFFERENT_WARMUP] = {"different_warmup", NULL, NULL},
    [WARNING_MIXED_RUNS] = {"mixed_runs", NULL, NULL},
    [WARNING_SLOWDOWN] = {"slowdown", NULL, NULL},
    [WARNING_UNCONFIRMED] = {"unconfirmed", NULL, NULL},
    [WARNING_OTHER_PROFILER] = {"other_profiler", NULL, NULL},
    [WARNING_THINNED] = {"thinned", "operation", "operations"},
    [WARNING_SERIALIZED] = {"serialized", "launch", "launches"},
    [WARNING_CUPTI_UNTIL] = {"cupti_until", NULL, NULL},
    [WARNING_CLOSED_GRAPHS] = {"closed_graphs", NULL, NULL},
    [WARNING_TRACED_LAUNCHES] = {"traced_launches", NULL, NULL},
    [WARNING_PARTS] = {"parts", NULL, NULL},
    [WARNING_WINDOW] = {"window", NULL, NULL},
    [WARNING_NVTX_TAKEN] = {"nvtx_taken", NULL, NULL},
    [WARNING_NEW_DRIVER] = {"new_driver", NULL, NULL},
    [WARNING_BUSY_STREAMS] = {"busy_streams", "stream", "streams"},
    [WARNING_NO_SOURCE] = {"no_source", NULL, NULL},
    [WARNING_LACKS] = {"lacks", NULL, NULL},
    [WARNING_MANY_STEPS] = {"many_steps", "step", "steps"},
};

const char *warning_kind_name(enum warning_kind kind)
{
    return kinds[kind].name;
}

void warnings_add(struct map *warnings, enum warning_kind kind, const char *path, int64_t count,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = vformat_text(format, arguments);
    va_end(arguments);

    char *key = format_text("%d %zu %s%s", kind, strlen(path), path, text);
    struct warning *warning = map_find(warnings, key, strlen(key));
    if (!warning) {
        warning = map_add(warnings, key, strlen(key), sizeof *warning);
        *warning = (struct warning){.kind = kind, .path = path, .message = copy_text(text)};
    }
    warning->count += count;
    free(key);
    free(text);
}

static int by_gravity(const void *left, const void *right)
{
    const struct warning *a = left, *b = right;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->message, b->message);
}

void warnings_finish(struct map *warnings)
{
    map_sort(warnings, by_gravity);
    struct map firsts = {0};
    for (struct warning *each = map_first(warnings); each; each = map_next(each)) {
        char *text = warning_text(each, false);
        struct warning **first = map_obtain(&firsts, text, strlen(text), sizeof(struct warning *));
        free(text);
        each->repeats = 0;
        each->is_repeat = *first && *(*first)->path;
        if (each->is_repeat)
            (*first)->repeats++;
        else
            *first = each;
    }
    map_clear(&firsts, NULL);
}

char *warning_text(const struct warning *warning, bool with_path)
{
    const char *noun = warning->count == 1 ? kinds[warning->kind].one : kinds[warning->kind].many;
    char *text = copy_text("");
    if (with_path && *warning->path)
        append_text(&text, "%s: ", input_name(warning->path));
    if (noun)
        append_text(&text, "%" PRId64 " %s ", warning->count, noun);
    append_text(&text, "%s", warning->message);
    return text;
}

const struct warning *next_new_warning(const struct warning *warning)
{
    do
        warning = map_next(warning);
    while (warning && warning->is_repeat);
    return warning;
}

char *folded_warning_text(const struct warning *warning, bool with_path)
{
    if (!warning->repeats)
        return warning_text(warning, with_path);
    char *own = warning_text(warning, false);
    char *text = format_text("%s and %" PRId64 " more: %s", input_name(warning->path),
                             warning->repeats, own);
    free(own);
    return text;
}

void warnings_print(const struct map *warnings)
{
    for (const struct warning *each = map_first(warnings); each; each = next_new_warning(each)) {
        char *text = folded_warning_text(each, true);
        message("warning: %s", text);
        free(text);
    }
}

static void release_warning(void *record)
{
    struct warning *warning = record;
    free(warning->message);
}

void warnings_release(struct map *warnings)
{
    map_clear(warnings, release_warning);
}
