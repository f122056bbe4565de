/* What another profiler recorded of one process, turned into our rows. A reader adds what its file
 * holds, in any order, and then calls import_give_rows. See docs/reference/inputs.md.
 *
 * Times are nanoseconds on any one clock, from 0 to IMPORT_LATEST_NS; what has others, or ends
 * before it starts, is counted and left out. A number that is not known is UNMEASURED. */
#ifndef SYNCPROF_IMPORTED_IMPORT_H
#define SYNCPROF_IMPORTED_IMPORT_H

#include "analysis/input/rows.h"
#include "format/collectives.h"
#include "format/python_files.h"

/* The year 2116 as Unix time. Sums of two times cannot overflow. */
#define IMPORT_LATEST_NS (INT64_MAX / 2)
/* September 2001 as Unix time. No time that counts from a recording's own start reaches it. */
#define UNIX_TIMES_FROM_NS (1000000000 * SECOND)
/* Readers refuse a longer string. Templated kernels' names reach some tens of kilobytes. */
#define IMPORT_LONGEST_TEXT (1 << 20)

/* A shorter scope says nothing of a pause but that its thread was running. */
#define IMPORT_LONG_SCOPE_NS (500 * US)

struct import;

/* A text that the import keeps once. 0 is the empty one. */
typedef uint32_t text_id;

/* A call of CUDA's runtime or driver. Functions that get no row in our traces get none here. */
struct imported_call {
    int64_t start_ns, end_ns, tid;
    int64_t correlation; /* unique in the process; ties work and waits to the call */
    text_id api;         /* with or without suffixes such as `_v7000` and `_ptsz` */
    int32_t error;       /* 0 if it succeeded, or that is not known */
};

/* Work on the GPU. That of a graph's launch becomes its nodes. Work whose call is missing gets a
 * row without host times. */
struct imported_work {
    int64_t start_ns, end_ns, correlation, device, stream, bytes;
    enum trace_kind kind; /* KERNEL, MEMCPY, MEMSET, or GRAPH for one that was traced whole */
    text_id name;         /* a kernel's whole name, mangled or not; or `HtoD` and the like */
    text_id mangled;      /* if the source has both */
    uint32_t grid[3], block[3], registers, static_shared, dynamic_shared; /* 0 if not known */
    uint32_t graph;                                                       /* likewise */
    bool is_pageable, is_pinned;                                          /* a copy's host memory */
};

/* What is known of an event record, stream wait, synchronize or query, beyond its call. */
struct imported_wait {
    int64_t correlation, device;
    int64_t stream;      /* that records, waits or is synchronized */
    int64_t event;       /* the source's number for the event */
    int64_t record;      /* the correlation of the record that is waited for */
    int64_t recorded_on; /* and that record's stream */
};

/* The operation that a collective's kernel carries out. */
struct imported_collective {
    enum collective_kind kind;
    text_id comm;
    int64_t seq, peer, bytes; /* as in docs/reference/trace-format.md#collectives */
};

enum scope_kind {
    SCOPE_RANGE,
    SCOPE_OPERATOR,
    SCOPE_MODULE,
    SCOPE_PYTHON, /* a frame of a call stack, which may be native */
    SCOPE_HOST,   /* gets a `host` row, with the stack that is open at its start */
    SCOPE_STATE,  /* says only what state its thread is in, for a source with no SCOPE_HOST */
    SCOPE_KIND_COUNT
};

/* A stretch of a thread's time. Ranges get rows; the others make each call's context and site.
 * Those with the same times nest in the order in which they were added. */
struct imported_scope {
    int64_t start_ns, end_ns, tid;
    enum scope_kind kind;
    text_id name;          /* a range's text, an operator, a module's class, or a function */
    text_id place;         /* a range's domain, a module's name, or a function's file; may be 0 */
    uint32_t line;         /* of a function; or 0 */
    unsigned owner;        /* of a function: CODE_USERS and so on; or 0, to go by its file's path */
    enum host_state state; /* of SCOPE_HOST and SCOPE_STATE */
    /* Autograd's number of an operator, plus 1; or 0. A backward one gets its forward's module. */
    uint32_t sequence;
    bool is_backward;
    bool is_started; /* a range made by nvtxRangeStart, which need not nest */
    bool is_unfinished;
};

/* `profiler` is its name for people, such as `torch.profiler`. */
struct import *import_new(const char *profiler);
void import_free(struct import *import);

/* The text ends at `length` or at a NUL. Bytes that are not UTF-8 become U+FFFD. */
text_id import_text(struct import *import, const char *text, size_t length);
/* It lasts as long as the import. */
const char *import_text_of(const struct import *import, text_id text);

void import_call(struct import *import, const struct imported_call *call);
void import_work(struct import *import, const struct imported_work *work);
void import_wait(struct import *import, const struct imported_wait *wait);
void import_scope(struct import *import, const struct imported_scope *scope);
/* For the kernel that the call with this correlation launched. */
void import_collective(struct import *import, int64_t correlation,
                       const struct imported_collective *collective);
/* For the kernel that a thread launched during this time: NCCL's, if there are several. */
void import_collective_during(struct import *import, int64_t tid, int64_t start_ns, int64_t end_ns,
                              const struct imported_collective *collective);

/* This process's place in a communicator. Its device is that of its collectives. */
void import_communicator(struct import *import, text_id comm, int64_t ranks, int64_t rank);

/* Facts of the process. */
void import_pid(struct import *import, int64_t pid);
/* The Unix time at which the source's clock read 0. It gives the `origin` row. */
void import_epoch(struct import *import, int64_t unix_ns);
/* When the process began and ended. It counts only if the calls and work, which must have been
 * added, go back to the start of CUDA. */
void import_lifetime(struct import *import, int64_t start_ns, int64_t end_ns);
/* A stream's STREAM_BLOCKING and so on; or NULL for the device's legacy stream. */
void import_stream(struct import *import, int64_t device, int64_t stream, const char *how_made);
/* Any other meta row, such as META_RANK, META_HOST, META_GPU, META_DEVICE_SIZE or META_LACKS. `key`
 * must last; `device` may be UNMEASURED. */
void import_meta(struct import *import, const char *key, int64_t device, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* False, with the problem set, unless a CUDA call or GPU work with possible times was added. */
bool import_require_cuda(const struct import *import, const char *why_none,
                         struct problem *problem);

/* Once, after all was added. False if `take` refused a row. */
bool import_give_rows(struct import *import, row_taker *take, void *context,
                      struct problem *problem);

#endif
