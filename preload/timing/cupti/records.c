#include "preload/timing/cupti/records.h"

#include "format/spin_kernel.h"
#include "preload/base/tables.h"
#include "preload/gpu/kernels.h"
#include "preload/sites/pages.h"
#include "preload/timing/cupti/captures.h"
#include "preload/timing/cupti/library.h"
#include "preload/timing/cupti/tuning.h"
#include "preload/timing/timer.h"
#include "preload/window/window.h"

/* It is lent as zeros, which spares CUPTI clearing it inside a launch. */
struct buffer {
    uint8_t bytes[RECORD_BUFFER_BYTES];
    struct buffer *prev, *next;
    struct buffer *prev_returned, *next_returned;
    size_t used;
    int64_t lent_ns;
    bool is_of_window; /* which was open when it was lent, and when it came back */
};

struct record {
    struct activity activity;
    uint32_t correlation, count;
    bool is_expected; /* its call should have a row */
    struct record *prev, *next;
    UT_hash_handle hh;
};

_Atomic uint64_t dropped_records, unmatched_records;
_Atomic int64_t records_dropped_ns;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *lent, *returned, *spare; /* one counts as lent until it has been read */
static unsigned lent_count, spare_count;
static struct record *arrived;
static atomic_uint waiting_count;

static struct record *unclaimed; /* the writer's, by correlation and oldest first */

void records_lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    pthread_mutex_lock(&lock);
    struct buffer *buffer = spare;
    if (buffer) {
        spare = buffer->next;
        spare_count--;
    }
    if (buffer || (buffer = pages_map(sizeof *buffer))) {
        buffer->lent_ns = now_ns();
        buffer->is_of_window = window_is_open();
        DL_APPEND(lent, buffer);
        lent_count++;
    }
    pthread_mutex_unlock(&lock);
    *bytes = (uint8_t *)buffer;
    *size = buffer ? sizeof buffer->bytes : 0;
    *most_records = 0;
}

static void note_dropped(uint64_t count)
{
    dropped_records += count;
    records_dropped_ns = now_ns();
}

/* What to add to CUPTI's times. To give it our clock instead would change them for any profiler
 * that came after us. */
static int64_t clock_offset_ns(void)
{
    int64_t before_ns = 0, after_ns = CLOCK_PAIR_NS;
    uint64_t theirs_ns = 0;
    for (int i = 0; i < CLOCK_PAIR_TRIES && after_ns - before_ns >= CLOCK_PAIR_NS; i++) {
        before_ns = now_ns();
        cupti.get_timestamp(&theirs_ns);
        after_ns = now_ns();
    }
    return (before_ns + after_ns) / 2 - (int64_t)theirs_ns;
}

/* The members that all kinds of record have, in places of their own. */
struct common {
    uint64_t start, end, node;
    uint32_t stream, correlation;
    bool is_within_host; /* a copy that events time, since only some releases record it */
};

static bool read_common(const void *raw, struct common *common)
{
    const struct kernel_record *kernel = raw;
    const struct transfer_record *transfer = raw;
    if (kernel->kind == RECORD_KERNEL) {
        *common = (struct common){kernel->start,  kernel->end,         kernel->node,
                                  kernel->stream, kernel->correlation, false};
        return !kernel->name || strcmp(kernel->name, SPIN_KERNEL_NAME) != 0;
    }
    bool is_peer = transfer->kind == RECORD_PEER_COPY;
    if (!is_peer && transfer->kind != RECORD_COPY && transfer->kind != RECORD_MEMSET)
        return false;
    *common = (struct common){transfer->start,
                              transfer->end,
                              is_peer ? transfer->peer_node : transfer->node,
                              transfer->stream,
                              is_peer ? transfer->peer_correlation : transfer->correlation,
                              transfer->kind == RECORD_COPY && transfer->copy_kind == COPIED_HTOH};
    return true;
}

static const char *direction_of(uint8_t copy_kind)
{
    switch (copy_kind) {
    case COPIED_HTOD:
    case COPIED_HTOA:
        return "HtoD";
    case COPIED_DTOH:
    case COPIED_ATOH:
        return "DtoH";
    case COPIED_HTOH:
        return "HtoH";
    case COPIED_PTOP:
        return "PtoP";
    default:
        return copy_kind ? "DtoD" : NULL;
    }
}

static void describe_node(struct node *node, const void *raw)
{
    const struct kernel_record *kernel = raw;
    const struct transfer_record *transfer = raw;
    struct call_request *work = &node->work;
    if (kernel->kind != RECORD_KERNEL) {
        work->kind = transfer->kind == RECORD_MEMSET ? KIND_MEMSET : KIND_MEMCPY;
        work->direction = work->kind == KIND_MEMCPY ? direction_of(transfer->copy_kind) : NULL;
        work->bytes = transfer->bytes;
        return;
    }
    work->kind = KIND_KERNEL;
    work->bytes = NO_BYTES;
    work->kernel = kernel->name ? kernel_named(kernel->name) : NULL;
    memcpy(work->grid, kernel->grid, sizeof work->grid);
    memcpy(work->block, kernel->block, sizeof work->block);
    work->dynamic_shared = kernel->dynamic_shared;
    node->needs = (struct kernel_needs){.static_shared = kernel->static_shared,
                                        .registers = kernel->registers};
}

static void join(struct record *whole, struct record *part)
{
    struct activity *activity = &whole->activity;
    activity->start_ns = min_ns(activity->start_ns, part->activity.start_ns);
    activity->end_ns = max_ns(activity->end_ns, part->activity.end_ns);
    activity->lacks_times |= part->activity.lacks_times;
    DL_CONCAT(activity->nodes, part->activity.nodes);
    whole->count += part->count;
    free(part);
}

static struct record *read_record(const void *raw, const struct common *common, int64_t offset_ns)
{
    struct record *record = waiting_count < MAX_WAITING_RECORDS ? malloc(sizeof *record) : NULL;
    struct node *node = record && common->node ? calloc(1, sizeof *node) : NULL;
    if (!record || (common->node && !node)) {
        free(record);
        note_dropped(1);
        return NULL;
    }
    waiting_count++;
    *record =
        (struct record){.activity = {.start_ns = (int64_t)common->start + offset_ns,
                                     .end_ns = (int64_t)common->end + offset_ns,
                                     .stream = common->stream,
                                     .lacks_times = !common->start || common->end < common->start},
                        .correlation = common->correlation,
                        .count = 1};
    if (node) {
        node->start_ns = record->activity.start_ns;
        node->end_ns = record->activity.end_ns;
        describe_node(node, raw);
        captures_explain(common->node, common->correlation, node);
        DL_APPEND(record->activity.nodes, node);
    }
    return record;
}

static struct record *read_buffer(struct buffer *buffer)
{
    struct record *records = NULL;
    int64_t offset_ns = clock_offset_ns(), came_ns = now_ns();
    size_t used = buffer->used;
    for (void *raw = NULL; used && cupti.next_record(buffer->bytes, used, &raw) == 0;) {
        struct common common;
        struct record *record =
            read_common(raw, &common) ? read_record(raw, &common, offset_ns) : NULL;
        if (!record)
            continue;
        record->activity.came_ns = came_ns;
        record->is_expected = buffer->is_of_window && !common.is_within_host;
        if (records && records->prev->correlation == record->correlation)
            join(records->prev, record);
        else
            DL_APPEND(records, record);
    }
    return records;
}

void records_receive_buffer(void *context, uint32_t stream, uint8_t *bytes, size_t size,
                            size_t used)
{
    (void)size;
    struct buffer *buffer = (struct buffer *)bytes;
    size_t dropped = 0;
    if (cupti.count_dropped(context, stream, &dropped) == 0 && dropped)
        note_dropped(dropped);
    if (!buffer)
        return;
    buffer->used = used;
    buffer->is_of_window &= window_is_open();
    pthread_mutex_lock(&lock);
    DL_APPEND2(returned, buffer, prev_returned, next_returned);
    pthread_mutex_unlock(&lock);
}

static void read_and_recycle(struct buffer *buffer)
{
    struct record *records = read_buffer(buffer);
    memset(buffer->bytes, 0, buffer->used);
    pthread_mutex_lock(&lock);
    DL_CONCAT(arrived, records);
    DL_DELETE(lent, buffer);
    lent_count--;
    bool is_kept = spare_count < MAX_SPARE_BUFFERS;
    if (is_kept) {
        LL_PREPEND(spare, buffer);
        spare_count++;
    }
    pthread_mutex_unlock(&lock);
    if (!is_kept)
        pages_unmap(buffer, sizeof *buffer);
}

void records_read(void)
{
    pthread_mutex_lock(&lock);
    struct buffer *buffer = returned;
    returned = NULL;
    pthread_mutex_unlock(&lock);
    for (struct buffer *next; buffer; buffer = next) {
        next = buffer->next_returned;
        read_and_recycle(buffer);
    }
}

struct lent_buffers records_lent(void)
{
    pthread_mutex_lock(&lock);
    struct lent_buffers buffers = {lent_count, lent ? lent->lent_ns : NEVER};
    pthread_mutex_unlock(&lock);
    return buffers;
}

static struct record *find(uint32_t correlation)
{
    struct record *record = NULL;
    HASH_FIND(hh, unclaimed, &correlation, sizeof correlation, record);
    return record;
}

static void free_record(struct record *record)
{
    waiting_count -= record->count;
    nodes_free(record->activity.nodes);
    free(record);
}

int64_t records_take_in(void)
{
    pthread_mutex_lock(&lock);
    struct record *records = arrived;
    arrived = NULL;
    int64_t settled_ns = lent ? lent->lent_ns - 1 : now_ns();
    pthread_mutex_unlock(&lock);
    for (struct record *record = records, *next; record; record = next) {
        next = record->next;
        struct record *earlier = find(record->correlation);
        if (earlier) {
            earlier->activity.came_ns = record->activity.came_ns;
            join(earlier, record);
            continue;
        }
        HASH_ADD(hh, unclaimed, correlation, sizeof record->correlation, record);
        if (!record->hh.tbl) {
            note_dropped(record->count);
            free_record(record);
        }
    }
    return settled_ns;
}

struct activity *records_find(uint32_t correlation)
{
    struct record *record = find(correlation);
    return record ? &record->activity : NULL;
}

void records_forget(uint32_t correlation)
{
    struct record *record = find(correlation);
    if (!record)
        return;
    HASH_DEL(unclaimed, record);
    free_record(record);
}

void records_expire(int64_t before_ns)
{
    while (unclaimed && unclaimed->activity.came_ns < before_ns) {
        unmatched_records += unclaimed->is_expected ? unclaimed->count : 0;
        records_forget(unclaimed->correlation);
    }
}
