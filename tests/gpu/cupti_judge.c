/*
 * The independent judge: what CUPTI saw run on the GPU. The driver loads this library when
 * CUDA_INJECTION64_PATH names it, and it writes cupti.<pid>.tsv in the working folder.
 *
 * A row's `kind` is kernel, memcpy, memset, or api for the call with the same `correlation`.
 * `dropped` rows and the final `end` row say whether the file is complete. judge.py reads it.
 */
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call) check((call), #call)

enum {
    BUFFER_BYTES = 4 << 20,
};

struct row {
    const char *kind;
    const char *name;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t bytes;
    uint32_t graph;
    uint32_t correlation;
};

int InitializeInjection(void);

static FILE *output;
static pid_t owner;

/* A judge that cannot see everything must not let the test pass. */
static void check(CUptiResult result, const char *call)
{
    if (result == CUPTI_SUCCESS)
        return;
    const char *text = "unknown error";
    cuptiGetResultString(result, &text);
    fprintf(stderr, "cupti_judge: %s: %s\n", call, text);
    _exit(EXIT_FAILURE);
}

static void write_row(struct row row)
{
    fprintf(output, "%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu32 "\t%" PRIu32 "\n",
            row.kind, row.name ? row.name : "", row.start_ns, row.end_ns, row.bytes, row.graph,
            row.correlation);
}

static const char *copy_kind_name(uint8_t kind)
{
    static const char *const names[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = "HtoD", [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = "DtoH",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = "HtoA", [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = "AtoH",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = "AtoA", [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = "AtoD",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = "DtoA", [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = "DtoD",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = "HtoH", [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = "PtoP",
    };
    return kind < sizeof(names) / sizeof(*names) && names[kind] ? names[kind] : "unknown";
}

/* Calls serve to say where unmatched work came from, so those that start none are left out. */
static void write_call(const CUpti_ActivityAPI *call, CUpti_CallbackDomain domain)
{
    const char *name = NULL;
    if (cuptiGetCallbackName(domain, call->cbid, &name) != CUPTI_SUCCESS || !name)
        return;
    if (strstr(name, "Launch") || strstr(name, "Memcpy") || strstr(name, "Memset"))
        write_row((struct row){"api", name, call->start, call->end, 0, 0, call->correlationId});
}

/* These are CUDA 12.0's layouts. Later ones keep the fields read here in the same places. */
static void write_record(const CUpti_Activity *record)
{
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        write_row((struct row){"kernel", kernel->name, kernel->start, kernel->end, 0,
                               kernel->graphId, kernel->correlationId});
        break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
        const CUpti_ActivityMemcpy5 *copy = (const void *)record;
        write_row((struct row){"memcpy", copy_kind_name(copy->copyKind), copy->start, copy->end,
                               copy->bytes, copy->graphId, copy->correlationId});
        break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
        const CUpti_ActivityMemcpyPtoP4 *copy = (const void *)record;
        write_row((struct row){"memcpy", copy_kind_name(copy->copyKind), copy->start, copy->end,
                               copy->bytes, copy->graphId, copy->correlationId});
        break;
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
        const CUpti_ActivityMemset4 *fill = (const void *)record;
        write_row((struct row){"memset", NULL, fill->start, fill->end, fill->bytes, fill->graphId,
                               fill->correlationId});
        break;
    }
    case CUPTI_ACTIVITY_KIND_DRIVER:
        write_call((const void *)record, CUPTI_CB_DOMAIN_DRIVER_API);
        break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        write_call((const void *)record, CUPTI_CB_DOMAIN_RUNTIME_API);
        break;
    default:
        break;
    }
}

static void write_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    CHECK(cuptiActivityGetNumDroppedRecords(context, stream, &dropped));
    if (dropped > 0) {
        char count[24];
        snprintf(count, sizeof(count), "%zu", dropped);
        write_row((struct row){.kind = "dropped", .name = count});
    }
}

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void CUPTIAPI drain_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                  size_t used)
{
    (void)size;
    CUpti_Activity *record = NULL;
    while (used > 0 && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        write_record(record);
    write_dropped(context, stream);
    free(buffer);
}

static void finish(void)
{
    if (getpid() != owner)
        return;
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    write_row((struct row){.kind = "end"});
}

int InitializeInjection(void)
{
    if (output)
        return 1;
    owner = getpid();
    char path[32];
    snprintf(path, sizeof(path), "cupti.%d.tsv", (int)owner);
    output = fopen(path, "we");
    if (!output) {
        perror(path);
        _exit(EXIT_FAILURE);
    }
    /* Rows left in a buffer would be written again by a forked child. */
    setlinebuf(output);
    fputs("kind\tname\tstart_ns\tend_ns\tbytes\tgraph\tcorrelation\n", output);

    CHECK(cuptiActivityRegisterCallbacks(lend_buffer, drain_buffer));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME));
    return atexit(finish) == 0;
}
