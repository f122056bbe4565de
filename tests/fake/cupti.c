/* A fake CUPTI, over the fake driver. As the real one does, it places a record during the call, and
 * withholds a buffer until all in it has finished. It also gives them back in the wrong order. */
#include "preload/timing/cupti/abi.h"
#include "tests/fake/device.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define CLOCK_AHEAD_NS (1000 * SECOND)
#define RECORDS_PER_BUFFER 5
#define NO_MORE_RECORDS 12

union record {
    struct kernel_record kernel;
    struct transfer_record transfer;
};

struct buffer {
    struct buffer *next;
    union record *records;
    unsigned count;
    int64_t ends_ns[RECORDS_PER_BUFFER];
};

/* Tests set these. */
int64_t version = 130001;
int64_t late_ns;                 /* a record is complete only this long after its work */
int64_t skew_ns;                 /* its times are out by this */
int64_t records_until_drop;      /* then one is dropped */
int64_t is_silent, enable_error; /* as on a GPU that it does not support */
int64_t is_taken;                /* by a tool outside the process */
int64_t is_stuck;                /* a flush gives nothing back, as when the driver holds it up */
int64_t flush_hangs;             /* or never returns */
/* And read these. */
int64_t enabled_kinds, forced_flushes, foreign_buffers;

static cupti_listener *listener;
static cupti_lender *lender;
static cupti_receiver *receiver;
static struct buffer *buffers, *filling; /* the newest first */
static size_t dropped;
static bool expects_zeros;
static uint32_t last_correlation;
static _Thread_local uint32_t correlation;

static void on_call(const char *function)
{
    correlation = ++last_correlation;
    if (listener &&
        (strstr(function, "Launch") || strstr(function, "Mem") || strstr(function, "Update")))
        listener(NULL, DOMAIN_DRIVER, 1, &(struct call_news){.correlation = correlation});
}

static void on_node(uint32_t event, uint64_t *node, uint64_t *original)
{
    struct node_news news = {.node = node, .original_node = original};
    if (listener)
        listener(NULL, DOMAIN_RESOURCE, event, &(struct resource_news){.about = &news});
}

static union record *place_record(int64_t end_ns)
{
    if (!filling || filling->count == RECORDS_PER_BUFFER) {
        size_t size = 0, most = 0;
        filling = calloc(1, sizeof *filling);
        lender((uint8_t **)&filling->records, &size, &most);
        require(size >= RECORDS_PER_BUFFER * sizeof(union record), "a buffer was refused");
        for (size_t i = 0; expects_zeros && i < RECORDS_PER_BUFFER * sizeof(union record); i++)
            require(!((uint8_t *)filling->records)[i], "a buffer was not zeros, as promised");
        LL_PREPEND(buffers, filling);
    }
    filling->ends_ns[filling->count] = end_ns;
    return memset(&filling->records[filling->count++], 0, sizeof(union record));
}

static void on_work(const struct fake_work *work, const struct fake_stream *stream, int64_t end_ns)
{
    if (!work->record_kind || !(enabled_kinds & INT64_C(1) << work->record_kind) || is_silent)
        return;
    if (!--records_until_drop) {
        dropped++;
        return;
    }
    uint64_t end = (uint64_t)(end_ns + skew_ns + CLOCK_AHEAD_NS);
    uint64_t start = end - (uint64_t)work->exec_ns;
    uint32_t id = (uint32_t)(uintptr_t)stream;
    union record *record = place_record(end_ns);
    if (work->record_kind == RECORD_KERNEL)
        record->kernel = (struct kernel_record){.kind = RECORD_KERNEL,
                                                .registers = (uint16_t)kernel_registers,
                                                .start = start,
                                                .end = end,
                                                .stream = id,
                                                .grid = {work->blocks, 1, 1},
                                                .block = {work->threads, 1, 1},
                                                .correlation = correlation,
                                                .name = work->name,
                                                .node = work->running_id};
    else
        record->transfer = (struct transfer_record){.kind = work->record_kind,
                                                    .copy_kind = work->copy_kind,
                                                    .bytes = work->bytes,
                                                    .start = start,
                                                    .end = end,
                                                    .stream = id,
                                                    .correlation = correlation,
                                                    .node = work->running_id};
}

/* False if it has an unfinished record. By force, that loses its times. */
static bool complete(struct buffer *buffer, bool by_force)
{
    for (unsigned i = 0; i < buffer->count; i++) {
        union record *record = &buffer->records[i];
        if (buffer->ends_ns[i] + (by_force ? 0 : late_ns) <= now_ns())
            continue;
        if (!by_force)
            return false;
        record->kernel.start = record->kernel.end = 0; /* where a transfer has them too */
    }
    return true;
}

int cuptiActivityFlushAll(uint32_t flags)
{
    struct buffer *ready = NULL, *buffer = NULL, *next = NULL;
    while (flush_hangs)
        pause();
    device_lock();
    forced_flushes += flags == FLUSH_FORCED;
    filling = NULL;
    LL_FOREACH_SAFE(buffers, buffer, next) {
        if (!is_stuck && complete(buffer, flags == FLUSH_FORCED)) {
            LL_DELETE(buffers, buffer);
            LL_APPEND(ready, buffer);
        }
    }
    device_unlock();
    for (buffer = ready; buffer; buffer = buffer->next)
        receiver(NULL, 0, (uint8_t *)buffer->records, 0, buffer->count * sizeof(union record));
    device_lock();
    LL_FOREACH_SAFE(ready, buffer, next)
        free(buffer);
    device_unlock();
    return 0;
}

int cuptiActivityGetNextRecord(uint8_t *bytes, size_t used, union record **record)
{
    if (*record == (union record *)bytes)
        return NO_MORE_RECORDS;
    *record = (*record ? *record : (union record *)(bytes + used)) - 1;
    return 0;
}

int cuptiActivityGetNumDroppedRecords(void *context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    device_lock();
    *count = dropped;
    dropped = 0;
    device_unlock();
    return 0;
}

int cuptiActivityRegisterCallbacks(cupti_lender *lend, cupti_receiver *receive)
{
    static const struct fake_tracer ours = {on_call, on_node, on_work};
    device_lock();
    foreign_buffers += buffers != NULL;
    lender = lend;
    receiver = receive;
    tracer = &ours;
    device_unlock();
    return 0;
}

int cuptiActivitySetAttribute(int attribute, const size_t *size, const uint8_t *value)
{
    require(attribute == BUFFERS_ARE_ZEROS && *size == 1, "an attribute that the fake lacks");
    device_lock();
    expects_zeros = *value;
    device_unlock();
    return 0;
}

static int set_kind(int kind, bool is_on)
{
    device_lock();
    enabled_kinds = (enabled_kinds & ~(INT64_C(1) << kind)) | (int64_t)is_on << kind;
    device_unlock();
    return 0;
}

int cuptiActivityEnable(int kind)
{
    return enable_error ? (int)enable_error : set_kind(kind, true);
}

int cuptiActivityDisable(int kind)
{
    return set_kind(kind, false);
}

int cuptiSubscribe(void **subscriber, cupti_listener *listen)
{
    device_lock();
    bool is_free = !listener && !is_taken;
    if (is_free)
        *subscriber = (void *)(listener = listen);
    device_unlock();
    return is_free ? 0 : RESULT_ANOTHER_SUBSCRIBER;
}

int cuptiUnsubscribe(void)
{
    device_lock();
    listener = NULL;
    device_unlock();
    return 0;
}

int cuptiEnableCallback(void)
{
    return 0;
}

int cuptiGetCallbackName(int domain, uint32_t id, const char **name)
{
    *name = "cuLaunchKernel";
    return domain != DOMAIN_DRIVER || id != 1;
}

int cuptiGetGraphNodeId(const uint64_t *node, uint64_t *id)
{
    *id = *node;
    return 0;
}

int cuptiGetTimestamp(uint64_t *time_ns)
{
    *time_ns = (uint64_t)(now_ns() + CLOCK_AHEAD_NS);
    return 0;
}

int cuptiGetVersion(uint32_t *number)
{
    *number = (uint32_t)version;
    return 0;
}

int cuptiGetResultString(int result, const char **text)
{
    (void)result;
    *text = "CUPTI_ERROR_OF_THE_FAKE";
    return 0;
}
