#include "analysis/trace/process.h"

#include "analysis/input/rows.h"
#include "analysis/trace/call.h"
#include "format/settings.h"

#include <inttypes.h>
#include <time.h>

/* In 2116. A trace's times can be added to any origin up to this. */
#define LATEST_ORIGIN_NS (INT64_MAX / 2)
/* A program may upload its model before it makes one, at a few rows for each tensor. */
#define ROWS_BEFORE_COMMUNICATORS 10000
/* A longer command would crowd a warning, and may have been cut. */
#define LONGEST_QUOTED_COMMAND 120

char *cupti_command(const struct process *process)
{
    const char *command = process->command;
    if (process->cupti || (process->timing && strcasecmp(process->timing, TIMING_CUPTI) == 0))
        return NULL;
    /* A rank's own command does not start its job. */
    bool is_usable = command && !process->rank && strlen(command) <= LONGEST_QUOTED_COMMAND &&
                     !strchr(command, '\n');
    /* Without its bounds, a long job would be recorded whole. */
    char *bounds = windows_flags(&process->windows);
    char *text = format_text("syncprof run --timing " TIMING_CUPTI "%s -- %s", bounds,
                             is_usable ? command : "COMMAND");
    free(bounds);
    return text;
}

void process_init(struct process *process, const char *path)
{
    *process = (struct process){
        .path = copy_text(path),
        .pid = UNMEASURED,
        .sample = UNMEASURED,
        .dropped_rows = UNMEASURED,
        .dropped_timings = UNMEASURED,
        .dropped_ranges = UNMEASURED,
        .dropped_clock_reads = UNMEASURED,
        .cupti_until_ns = UNMEASURED,
        .dropped_records = UNMEASURED,
        .unmatched_records = UNMEASURED,
        .writer_cpu_ns = UNMEASURED,
        .gpu_cost_ns = UNMEASURED,
        .connections = UNMEASURED,
        .busy_streams = UNMEASURED,
        .sites = UNMEASURED,
        .clocks = UNMEASURED,
        .context = UNMEASURED,
        .idle = UNMEASURED,
        .launch_blocking = UNMEASURED,
        .rank_number = UNMEASURED,
        .ranks = UNMEASURED,
        .comm_rank = UNMEASURED,
        .comm_ranks = UNMEASURED,
        .origin_ns = UNMEASURED,
        .run = UNMEASURED,
        .wall_ns = UNMEASURED,
        .self_ns = UNMEASURED,
        .latest_ns = UNMEASURED,
    };
}

void process_restart(struct process *process)
{
    struct process before = *process;
    process_init(process, before.path);
    process->run = before.run;
    process->goes_by_comm = before.goes_by_comm;
    process_release(&before);
}

void process_go_by_comm(struct process *process)
{
    process->goes_by_comm = true;
    process->rank_number = process->comm_rank;
    process->ranks = process->comm_ranks;
    free(process->rank);
    process->rank =
        process->comm_rank == UNMEASURED ? NULL : format_text("%" PRId64, process->comm_rank);
}

char *process_name(const struct process *process)
{
    if (process->rank_number != UNMEASURED && process->ranks != 1)
        return format_text("rank %" PRId64, process->rank_number);
    return process->pid == UNMEASURED ? copy_text(process->path)
                                      : format_text("process %" PRId64, process->pid);
}

/* A process that is several of its ranks, one on each device, is no one of them. */
static void add_communicator(struct process *process, const struct row *row)
{
    int64_t ranks = row_detail_number(row, DETAIL_RANKS);
    if (ranks > process->comm_ranks) {
        free(process->comm);
        process->comm = row_detail(row, DETAIL_COMM);
        process->comm_ranks = ranks;
        process->comm_rank = row_detail_number(row, DETAIL_RANK);
        process->comm_device = row->device;
    } else if (ranks == process->comm_ranks && row->device != process->comm_device) {
        process->comm_rank = UNMEASURED;
    }
}

static void replace_text(char **field, const char *text)
{
    free(*field);
    *field = *text ? copy_text(text) : NULL;
}

static void add_gpu(struct process *process, const struct row *row)
{
    if (!*row->detail || map_find(&process->gpus, &row->device, sizeof row->device))
        return;
    struct gpu *gpu = map_add(&process->gpus, &row->device, sizeof row->device, sizeof *gpu);
    *gpu = (struct gpu){row->device, copy_text(row->detail)};
}

static bool is_auto(const char *text)
{
    static const char *const words[] = {TRACE_AUTO_SAMPLE};
    return find_word(text, strlen(text), words, 1) == 0;
}

/* UNMEASURED unless it is as it was written. */
static int64_t origin_of(const char *text)
{
    struct tm utc = {0};
    const char *fraction = strptime(text, "%Y-%m-%dT%H:%M:%S.", &utc);
    int64_t seconds = fraction ? timegm(&utc) : -1;
    if (seconds < 0 || seconds > LATEST_ORIGIN_NS / SECOND || strspn(fraction, "0123456789") != 9)
        return UNMEASURED;
    return seconds * SECOND + strtoll(fraction, NULL, 10);
}

static bool add_meta(struct process *process, const struct row *row, struct problem *problem)
{
    const struct {
        const char *key;
        char **text;
        int64_t *number;
        bool rises;    /* there is a row for each time that it rose, and rows may be in any order */
        bool is_aside; /* it only adds to what a report says, so nonsense is taken as absent */
    } fields[] = {
        {META_COMMAND, .text = &process->command},
        {META_HOST, .text = &process->host},
        {META_JOB, .text = &process->job},
        {META_FAMILY, .text = &process->family},
        {META_LAUNCH, .text = &process->launch},
        {META_PROFILER, .text = &process->profiler},
        {META_VERSION, .text = &process->version},
        {META_RANK, &process->rank, &process->rank_number, .is_aside = true},
        {META_RANKS, .number = &process->ranks, .is_aside = true},
        {META_SITES, .number = &process->sites, .is_aside = true},
        {META_CLOCKS, .number = &process->clocks, .is_aside = true},
        {META_CONTEXT, .number = &process->context, .is_aside = true},
        {META_IDLE, .number = &process->idle, .is_aside = true},
        {META_LAUNCH_BLOCKING, .number = &process->launch_blocking, .is_aside = true},
        {META_BUSY_STREAMS, .number = &process->busy_streams, .rises = true},
        {META_DROPPED_ROWS, .number = &process->dropped_rows, .rises = true},
        {META_TIMING, .text = &process->timing},
        {META_CUPTI, .text = &process->cupti},
        {META_CUPTI_UNTIL, .number = &process->cupti_until_ns},
        {META_DROPPED_RECORDS, .number = &process->dropped_records, .rises = true},
        {META_UNMATCHED_RECORDS, .number = &process->unmatched_records, .rises = true},
        {META_DRIVER, .text = &process->driver},
        {META_WRITE_ERROR, .text = &process->write_error},
        {META_SAMPLE, .number = &process->sample},
        {META_DROPPED_TIMINGS, .number = &process->dropped_timings},
        {META_DROPPED_RANGES, .number = &process->dropped_ranges, .is_aside = true},
        {META_DROPPED_CLOCK_READS, .number = &process->dropped_clock_reads, .is_aside = true},
        {META_SELF_NS, .number = &process->self_ns},
        {META_WRITER_CPU_NS, .number = &process->writer_cpu_ns},
        {META_GPU_COST_NS, .number = &process->gpu_cost_ns},
        {META_CONNECTIONS, .number = &process->connections},
        {META_END, .number = &process->wall_ns},
    };

    process->complete |= row_is_meta(row, META_END);
    if (row_is_meta(row, META_GPU))
        add_gpu(process, row);
    if (row_is_meta(row, META_COMMUNICATOR))
        add_communicator(process, row);
    if (row_is_meta(row, META_LACKS) && strcasestr(row->detail, TIMING_CUPTI))
        replace_text(&process->no_cupti, row->detail);
    if (row_is_meta(row, META_ORIGIN))
        process->origin_ns = origin_of(row->detail);
    if (row_is_meta(row, META_SAMPLE) && is_auto(row->detail))
        return process->auto_sample = true;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!row_is_meta(row, fields[i].key))
            continue;
        if (fields[i].text)
            replace_text(fields[i].text, row->detail);
        int64_t *number = fields[i].number, value = UNMEASURED;
        if (!number)
            break;
        bool read = row_read_number(row, row->detail, fields[i].key, &value, problem);
        *number = fields[i].rises ? most(*number, value) : read ? value : UNMEASURED;
        return read || fields[i].is_aside;
    }
    return true;
}

/* False if the span ends past what 64 bits hold. */
static bool note_span(struct process *process, int64_t start_ns, int64_t length_ns)
{
    int64_t end_ns = start_ns;
    if (start_ns != UNMEASURED && length_ns != UNMEASURED &&
        __builtin_add_overflow(start_ns, length_ns, &end_ns))
        return false;
    if (end_ns > process->latest_ns)
        process->latest_ns = end_ns;
    return true;
}

bool process_add(struct process *process, const struct row *row, struct problem *problem)
{
    if (process->pid == UNMEASURED)
        process->pid = row->pid;
    if (row->kind == KIND_META)
        return add_meta(process, row, problem) && windows_add(&process->windows, row, problem);

    process->works |= is_launch_kind(row->kind) || is_copy_kind(row->kind);
    /* A pending row's cost appears again in its final row. */
    int64_t self_ns = row->kind == KIND_PENDING ? UNMEASURED : row->self_ns;
    if (note_span(process, row->start_ns, row->api_ns) &&
        note_span(process, row->gpu_start_ns, row->exec_ns) &&
        amount_add(&process->calls_self_ns, exact_sample(self_ns)))
        return true;
    return FAIL(problem, row->line, "the times are too large to add up");
}

struct survey {
    struct process *process;
    bool may_stop, has_begun;
    int64_t more_rows; /* to read all the same */
};

static enum row_answer survey_row(void *context, const struct row *row, struct problem *problem)
{
    struct survey *survey = context;
    struct process *process = survey->process;
    /* As it was written, a trace has these facts ahead of all work. Once sorted, it may not. */
    survey->may_stop &= survey->has_begun || row_is_meta(row, META_FORMAT);
    survey->has_begun = true;
    if (row->kind != KIND_UNKNOWN && !process_add(process, row, problem))
        return ROW_REFUSED;
    bool is_known =
        process->works && (process->job || process->profiler) && process->origin_ns != UNMEASURED;
    return survey->may_stop && is_known && survey->more_rows-- <= 0 ? ROW_IS_LAST_WANTED
                                                                    : ROW_TAKEN;
}

bool process_read(struct process *process, bool to_end, struct problem *problem)
{
    return rows_read(process->path, survey_row, &(struct survey){process, .may_stop = !to_end},
                     NULL, problem);
}

void process_read_communicators(struct process *process)
{
    process_restart(process);
    rows_read(process->path, survey_row,
              &(struct survey){process, .may_stop = true, .more_rows = ROWS_BEFORE_COMMUNICATORS},
              NULL, &(struct problem){0});
}

static int by_device(const void *left, const void *right)
{
    const struct gpu *a = left, *b = right;
    return (a->device > b->device) - (a->device < b->device);
}

void process_finish(struct process *process)
{
    if (process->wall_ns == UNMEASURED)
        process->wall_ns = process->latest_ns;
    if (process->self_ns == UNMEASURED && process->calls_self_ns.measured)
        process->self_ns = process->calls_self_ns.sum;
    if (process->goes_by_comm)
        process_go_by_comm(process);
    windows_finish(&process->windows, process->origin_ns, process->wall_ns);
    map_sort(&process->gpus, by_device);
}

static void release_gpu(void *record)
{
    struct gpu *gpu = record;
    free(gpu->name);
}

void process_release(struct process *process)
{
    free(process->path);
    free(process->command);
    free(process->host);
    free(process->job);
    free(process->family);
    free(process->launch);
    free(process->rank);
    free(process->version);
    free(process->driver);
    free(process->write_error);
    free(process->hang);
    free(process->comm);
    free(process->profiler);
    free(process->timing);
    free(process->cupti);
    free(process->no_cupti);
    windows_release(&process->windows);
    map_clear(&process->gpus, release_gpu);
}
