/* The trace format: what preload/ writes and analysis/ reads.
 * See docs/reference/trace-format.md. */
#ifndef SYNCPROF_FORMAT_TRACE_H
#define SYNCPROF_FORMAT_TRACE_H

#include "format/keys.h"

#define TRACE_FORMAT_VERSION 1

/* The most that CUDA_DEVICE_MAX_CONNECTIONS can be. */
#define TRACE_MAX_CONNECTIONS 32
/* Of `thinned` work, this share is still timed. Each timing stalls its chain or its queue for two
 * kernels' time, which comes to 2% where eight launches overlap. */
#define TRACE_THINNED_ONE_IN 1024

/* What is still unfinished after this long gets a `pending` row. */
#define TRACE_PENDING_AFTER_MS 200

/* The longest `name` cell, in bytes. */
#define TRACE_NAME_MAX 160

/* A text cell that starts with one of these is written behind an apostrophe. */
#define TRACE_GUARDED_FIRST_CHARACTERS "=+-@\t\r'"

/* clang-format off */
#define TRACE_COLUMNS(X) \
    X(ID, "id") X(KIND, "kind") X(API, "api") X(NAME, "name") X(SYMBOL, "symbol") \
    X(PID, "pid") X(TID, "tid") X(DEVICE, "device") X(STREAM, "stream") \
    X(START_NS, "start_ns") X(API_NS, "api_ns") X(SELF_NS, "self_ns") X(BLOCKED_NS, "blocked_ns") \
    X(QUEUE_NS, "queue_ns") X(EXEC_NS, "exec_ns") X(GPU_START_NS, "gpu_start_ns") \
    X(WEIGHT, "weight") X(GRID, "grid") X(BLOCK, "block") X(BYTES, "bytes") \
    X(RANGE, "range") X(SITE, "site") X(TAGS, "tags") X(DETAIL, "detail")

#define TRACE_KINDS(X) \
    X(KERNEL, "kernel") X(GRAPH, "graph") X(MEMCPY, "memcpy") X(MEMSET, "memset") \
    X(SYNC, "sync") X(MEMORY, "memory") X(SETUP, "setup") X(EVENT, "event") X(OTHER, "other") \
    X(RANGE, "range") X(CLOCK, "clock") X(PENDING, "pending") X(META, "meta") \
    X(HOST, "host") X(NODE, "node")

/* The `name` of a `host` row. */
#define TRACE_HOST_STATES(X) \
    X(RUNNING, "running") X(DESCHEDULED, "descheduled") X(SLEEP, "sleep") X(LOCK, "lock") \
    X(IO, "io") X(GIL, "gil") X(GC, "gc") X(ASLEEP, "asleep") X(UNKNOWN, "unknown")

#define TRACE_TAGS(X) \
    X(FIRST, "first") X(PAGEABLE, "pageable") X(CAPTURED, "captured") X(FAILED, "failed") \
    X(SERIALIZED, "serialized") X(CONCURRENT, "concurrent") X(UPPER_BOUND, "upper_bound") \
    X(BLOCKING, "blocking") X(QUEUE_FULL, "queue_full") X(POLL, "poll") X(MIXED, "mixed") \
    X(UNFINISHED, "unfinished") X(BORROWED, "borrowed") X(THINNED, "thinned")

#define TRACE_COLUMN_ENUM(id, text) COLUMN_##id,
#define TRACE_KIND_ENUM(id, text) KIND_##id,
#define TRACE_HOST_ENUM(id, text) HOST_##id,
#define TRACE_TAG_INDEX_ENUM(id, text) TAG_INDEX_##id,
#define TRACE_TAG_ENUM(id, text) TAG_##id = 1 << TAG_INDEX_##id,
/* Makes an array of names from any list above: {TRACE_KINDS(TRACE_TEXT)}. */
#define TRACE_TEXT(id, text) text,

enum trace_column { TRACE_COLUMNS(TRACE_COLUMN_ENUM) COLUMN_COUNT };
enum trace_kind { TRACE_KINDS(TRACE_KIND_ENUM) KIND_COUNT };
enum host_state { TRACE_HOST_STATES(TRACE_HOST_ENUM) HOST_STATE_COUNT };
enum trace_tag_index { TRACE_TAGS(TRACE_TAG_INDEX_ENUM) TAG_COUNT };
enum trace_tag { TRACE_TAGS(TRACE_TAG_ENUM) };
/* clang-format on */

#endif
