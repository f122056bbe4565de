#include "preload/writer/meta_rows.h"

#include "preload/base/io_thread.h"
#include "preload/base/lacks.h"
#include "preload/base/origin.h"
#include "preload/base/settings.h"
#include "preload/base/shell_quote.h"
#include "preload/clocks/readings.h"
#include "preload/clocks/watch.h"
#include "preload/collectives/communicators.h"
#include "preload/gpu/resources.h"
#include "preload/idle/sampler.h"
#include "preload/ranges/ranges.h"
#include "preload/timing/bracket.h"
#include "preload/timing/lanes.h"
#include "preload/timing/timer.h"
#include "preload/window/plan.h"
#include "preload/writer/csv.h"
#include "preload/writer/file/audience.h"
#include "preload/writer/file/block_files.h"
#include "preload/writer/file/descriptor.h"
#include "preload/writer/file/trace_file.h"
#include "preload/writer/losses.h"
#include "preload/writer/rows.h"
#include "preload/writer/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NO_DEVICE UNKNOWN_NS
#define MAX_CAUSE_BYTES 80
#define ORIGIN_BYTES 64
/* Programs can make streams without end. One that is forgotten only gets its row again. */
#define REMEMBERED_STREAMS 1024

/* The edition in which each fact was last written. */
static struct {
    long cupti, cupti_until, driver, managed_memory, memberships;
    long lacks[LACK_COUNT], models[MAX_DEVICES], sizes[MAX_DEVICES], calibrations[MAX_DEVICES];
    struct written_stream {
        int32_t stream;
        long edition;
    } streams[REMEMBERED_STREAMS];
} written;
static unsigned memberships_written, busy_streams_in_part;

/* Counts since the start, as the closing rows last had them. A part has what it added. */
static struct counts {
    struct lost_counts lost;
    int64_t self_ns, gpu_cost_ns, cpu_ns, rows;
} closing, before_part;

/* If so, the next row is for the files that lack it. */
static bool is_due(long *last_edition)
{
    if (*last_edition == edition)
        return false;
    audience_introduce(last_edition);
    return true;
}

static uint64_t write_meta(const char *key, const char *symbol, int64_t device, const char *value)
{
    uint64_t id = csv_new_id();
    csv_begin_row(id, KIND_META);
    csv_text(COLUMN_NAME, key);
    csv_text(COLUMN_SYMBOL, symbol);
    csv_number(COLUMN_PID, settings.pid);
    csv_number(COLUMN_DEVICE, device);
    csv_text(COLUMN_DETAIL, value);
    csv_end_row();
    return id;
}

static void write_text(const char *key, const char *value)
{
    write_meta(key, NULL, NO_DEVICE, value);
}

uint64_t meta_write_number(const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    return write_meta(key, NULL, NO_DEVICE, text);
}

static void write_command(void)
{
    static char command[4 * MAX_COMMAND_BYTES + 16]; /* quoting makes at most four bytes of one */
    const char *words = origin.words;
    size_t length = origin.words_length;
    char *end = command;
    for (const char *word = words; word < words + length; word += strlen(word) + 1) {
        if (word != words)
            *end++ = ' ';
        end = shell_quote(end, word);
    }
    if (length == MAX_COMMAND_BYTES)
        memcpy(end, " ...", sizeof " ...");
    write_text(META_COMMAND, command);
}

static void spell_origin(char text[ORIGIN_BYTES])
{
    struct timespec wall = to_timespec(origin.wall_ns);
    struct tm utc;
    size_t length = strftime(text, ORIGIN_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&wall.tv_sec, &utc));
    snprintf(text + length, ORIGIN_BYTES - length, ".%09ldZ", wall.tv_nsec);
}

static void write_plan(void)
{
    if (*plan.window)
        write_text(META_WINDOW, plan.window);
    if (plan.delay_ns)
        meta_write_number(META_DELAY_NS, plan.delay_ns);
    if (plan.duration_ns)
        meta_write_number(META_DURATION_NS, plan.duration_ns);
    if (plan.max_bytes)
        meta_write_number(META_MAX_SIZE, plan.max_bytes);
    if (plan.every_ns)
        meta_write_number(META_EVERY_NS, plan.every_ns);
}

static void write_opening(const char *job)
{
    /* Only the first time: later, the program may be changing its environment, or forking while
     * gmtime_r holds its lock. */
    static char origin_text[ORIGIN_BYTES];
    static bool nvtx_is_taken;
    if (!*origin_text) {
        spell_origin(origin_text);
        nvtx_is_taken = settings_nvtx_is_taken();
    }
    meta_write_number(META_FORMAT, TRACE_FORMAT_VERSION);
    write_text(META_JOB, job);
    if (settings.rank >= 0) {
        write_text(META_LAUNCH, settings.launch);
        meta_write_number(META_RANK, settings.rank);
    }
    if (settings.ranks > 0)
        meta_write_number(META_RANKS, settings.ranks);
    write_text(META_PROCESS_START, settings.process_start);
    if (*settings.family)
        write_text(META_FAMILY, settings.family);
    write_text(META_VERSION, SYNCPROF_VERSION);
    write_command();
    write_text(META_HOST, settings.host);
    write_text(META_ORIGIN, origin_text);
    if (settings.sample_auto)
        write_text(META_SAMPLE, TRACE_AUTO_SAMPLE);
    else
        meta_write_number(META_SAMPLE, settings.sample);
    write_text(META_TIMING, settings.cupti ? TIMING_CUPTI : TIMING_EVENTS);
    meta_write_number(META_CONNECTIONS, settings.connections);
    meta_write_number(META_LAUNCH_BLOCKING, settings.launch_blocking);
    meta_write_number(META_SITES, settings.sites);
    meta_write_number(META_CLOCKS, clocks_are_watched);
    meta_write_number(META_CONTEXT, settings.context);
    meta_write_number(META_IDLE, settings.idle);
    if (nvtx_is_taken)
        write_text(META_NVTX, NVTX_TAKEN);
    write_plan();
}

void meta_write_opening(void)
{
    write_opening(settings.job);
}

/* With a job of its own, each block is a run to a diff, and the same block of all ranks is one. */
void meta_open_block(int place, long number, int64_t from_ns)
{
    char job[sizeof settings.job + 24];
    snprintf(job, sizeof job, "%s.%ld", settings.job, number);
    audience_set_usual(AUDIENCE_BLOCK(place));
    csv_header();
    write_opening(job);
    write_text(META_WINDOW, WINDOW_OF_BLOCK);
    meta_write_number(META_WINDOW_OPEN, from_ns - origin.monotonic_ns);
    audience_set_usual(AUDIENCE_TRACE);
}

void meta_write_part(void)
{
    if (!descriptor_is_in_parts())
        return;
    meta_write_number(META_KEEP, plan.keep_bytes);
    meta_write_number(META_PART, trace_file_part);
}

void meta_begin_part(void)
{
    busy_streams_in_part = 0;
    before_part = closing;
    meta_write_lacks();
}

static void write_cupti(void)
{
    struct cupti_facts cupti = timers_cupti_facts();
    if (cupti.path && is_due(&written.cupti)) {
        begin_meta(META_CUPTI);
        csv_detail_count(DETAIL_VERSION, cupti.version);
        csv_detail_text(DETAIL_PATH, cupti.path);
        csv_end_row();
    }
    if (cupti.until_ns && is_due(&written.cupti_until))
        meta_write_number(META_CUPTI_UNTIL, cupti.until_ns - origin.monotonic_ns);
}

void meta_write_lacks(void)
{
    write_cupti();
    for (enum lack lack = 0; lack < LACK_COUNT; lack++) {
        if (lacks[lack] && is_due(&written.lacks[lack]))
            write_text(META_LACKS, lacks[lack]);
    }
}

static void write_device_size(const struct context *context)
{
    if (!context->size.multiprocessors || !is_due(&written.sizes[context->device]))
        return;
    begin_meta(META_DEVICE_SIZE);
    csv_number(COLUMN_DEVICE, context->device);
#define WRITE_KEY(key) csv_detail_count(#key, (uint64_t)context->size.key);
    DEVICE_SIZE_KEYS(WRITE_KEY)
    csv_end_row();
}

void meta_add_communicator(const struct communicator *communicator)
{
    if (!communicator)
        return;
    char id[sizeof(uint64_t) * 2 + 1];
    snprintf(id, sizeof id, "%016" PRIx64, communicator->id);
    csv_detail_word(DETAIL_COMM, id);
}

static void write_memberships(void)
{
    unsigned index = written.memberships == edition ? memberships_written : 0;
    for (const struct membership *next; (next = membership_at(index)); index++) {
        audience_introduce(&(long){index < memberships_written ? written.memberships : 0});
        begin_meta(META_COMMUNICATOR);
        csv_number(COLUMN_DEVICE, next->device);
        meta_add_communicator(next->communicator);
        csv_detail_count(DETAIL_RANKS, next->ranks);
        csv_detail_signed(DETAIL_RANK, next->rank);
        csv_end_row();
    }
    memberships_written = index;
    written.memberships = edition;
}

void meta_write_device(const struct context *context)
{
    int device = context->device;
    if (is_due(&written.driver)) {
        char text[24];
        snprintf(text, sizeof text, "%d.%d", driver.version / 1000, driver.version % 1000 / 10);
        write_text(META_DRIVER, text);
    }
    if (managed_memory_is_used() && is_due(&written.managed_memory))
        meta_write_number(META_MANAGED_MEMORY, 1);
    write_memberships();
    if (device >= MAX_DEVICES)
        return;
    if (is_due(&written.models[device])) {
        write_meta(META_GPU, NULL, device, context->device_name);
        write_device_size(context);
    }
    char text[200];
    if (written.calibrations[device] != edition && timers_describe(device, text, sizeof text)) {
        audience_introduce(&written.calibrations[device]);
        write_meta(META_CALIBRATION, NULL, device, text);
    }
}

void meta_write_stream(const struct call_request *request)
{
    struct written_stream *slot = &written.streams[request->stream % REMEMBERED_STREAMS];
    if (slot->stream != request->stream)
        *slot = (struct written_stream){request->stream, 0};
    if (!is_due(&slot->edition))
        return;
    begin_meta(META_STREAM);
    csv_number(COLUMN_DEVICE, request->context->device);
    csv_number(COLUMN_STREAM, request->stream);
    csv_text(COLUMN_DETAIL, request->traits & ON_PER_THREAD_STREAM ? STREAM_PER_THREAD
                            : request->traits & ORDERS_WITH_LEGACY ? STREAM_BLOCKING
                                                                   : STREAM_NON_BLOCKING);
    csv_end_row();
}

void meta_write_symbol(const char *symbol, const char *mangled)
{
    write_meta(META_SYMBOL, symbol, NO_DEVICE, mangled);
}

/* Too many is written at once, and again as it doubles, so that a trace cut short still has it. */
void meta_write_busy_streams(bool is_final)
{
    unsigned known = busy_streams_in_part;
    bool urgent = most_working_lanes > settings.connections && most_working_lanes >= 2 * known;
    if (most_working_lanes > known && (urgent || is_final))
        meta_write_number(META_BUSY_STREAMS, busy_streams_in_part = most_working_lanes);
}

/* Always of one length, so that as the count grows it needs no more of the disk. */
void meta_write_failure(const char *cause, uint64_t dropped_calls)
{
    int64_t end = trace_file_bytes() + LAST_WORDS_BYTES;
    char text[MAX_CAUSE_BYTES];
    csv_shorten(text, sizeof text, cause);
    write_text(META_WRITE_ERROR, text);
    meta_write_number(META_DROPPED_ROWS, (int64_t)dropped_calls);
    csv_begin_row(csv_new_id(), KIND_META);
    csv_text(COLUMN_NAME, META_PADDING);
    csv_add_word(COLUMN_DETAIL, 0, "");
    while (trace_file_bytes() < end - 1)
        csv_add_word(COLUMN_DETAIL, 0, "x");
    csv_end_row();
}

static void add_own_cpu_time(void *sum_ns)
{
    *(int64_t *)sum_ns += read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static int64_t own_threads_cpu_ns(void)
{
    int64_t sum_ns = sampler_cpu_ns();
    add_own_cpu_time(&sum_ns);
    io_thread_run(add_own_cpu_time, &sum_ns);
    return sum_ns;
}

struct lost_counts meta_lost_counts(void)
{
    struct cupti_facts cupti = timers_cupti_facts();
    return (struct lost_counts){.calls = (int64_t)losses_dropped_calls(),
                                .timings = (int64_t)dropped_timings,
                                .records = (int64_t)cupti.dropped_records,
                                .unmatched = (int64_t)cupti.unmatched_records,
                                .ranges = (int64_t)ranges_dropped(),
                                .clock_reads = (int64_t)readings_dropped()};
}

/* All but the calls. */
static void write_lost(const struct lost_counts *now, const struct lost_counts *before)
{
    meta_write_number(META_DROPPED_TIMINGS, now->timings - before->timings);
    if (timers_cupti_facts().path) {
        meta_write_number(META_DROPPED_RECORDS, now->records - before->records);
        meta_write_number(META_UNMATCHED_RECORDS, now->unmatched - before->unmatched);
    }
    meta_write_number(META_DROPPED_RANGES, now->ranges - before->ranges);
    meta_write_number(META_DROPPED_CLOCK_READS, now->clock_reads - before->clock_reads);
}

/* It ends now, since its work may have outlasted it. */
void meta_close_block(int place, const struct lost_counts *before, int64_t to_ns)
{
    struct lost_counts now = meta_lost_counts();
    audience_set_usual(AUDIENCE_BLOCK(place));
    meta_write_number(META_WINDOW_CLOSE, to_ns - origin.monotonic_ns);
    meta_write_number(META_DROPPED_ROWS, now.calls - before->calls);
    write_lost(&now, before);
    meta_write_number(META_ROWS, block_file_rows(place));
    meta_write_number(META_END, now_ns() - origin.monotonic_ns);
    audience_set_usual(AUDIENCE_TRACE);
}

#define WRITE_COUNT(key, field, total)                                                             \
    meta_write_number(key, (closing.field = (int64_t)(total)) - before_part.field)

void meta_write_closing(int64_t end_ns, const char *ending)
{
    trace_file_keep_legible();
    meta_write_number(META_DROPPED_ROWS, (int64_t)losses_close_count());
    closing.lost = meta_lost_counts();
    write_lost(&closing.lost, &before_part.lost);
    WRITE_COUNT(META_SELF_NS, self_ns, summary_self_ns());
    if (summary_gpu_cost_ns() != UNKNOWN_NS)
        WRITE_COUNT(META_GPU_COST_NS, gpu_cost_ns, summary_gpu_cost_ns());
    if (!io_thread_is_current())
        WRITE_COUNT(META_WRITER_CPU_NS, cpu_ns, own_threads_cpu_ns());
    if (ending)
        write_text(META_ENDING, ending);
    WRITE_COUNT(META_ROWS, rows, csv_counted_rows());
    meta_write_number(META_END, end_ns - origin.monotonic_ns);
}
