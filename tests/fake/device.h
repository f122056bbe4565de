/* The fake GPU. Work is not run but scheduled: each stream knows when it will be free, so calls
 * return at once and events and waits behave as they do on a real, asynchronous device. */
#ifndef FAKE_DEVICE_H
#define FAKE_DEVICE_H

#include "preload/base/clock.h"
#include "preload/hooks/forward.h"
#include "tests/fake/handles.h"

#include <pthread.h>

#define DEVICE_COUNT 2
#define QUEUE_ENTRIES 1024
#define CONNECTIONS 8

/* tests/preload/fake_cuda.py repeats those that tests need. */
#define LAUNCH_CALL_NS (4 * US)
#define RECORD_CALL_NS 1400
#define SMALL_CALL_NS (1 * US)
#define SUBMIT_NS (3 * US) /* from a call's return until an idle GPU acts on it */
#define WAKE_NS (2 * US)
#define KERNEL_SETUP_NS (1 * US)
#define EMPTY_KERNEL_NS 500 /* no kernel is shorter */
#define POLL_CALL_NS 250
#define OLD_ELAPSED_CALL_NS 3500
#define EVENT_NS (2 * US)
#define CONTEXT_CALL_NS (100 * MS)
#define LAZY_LOAD_NS (300 * US)
#define BYTES_PER_NS 10

enum {
    INVALID_VALUE = 1,
    NOT_INITIALIZED = 3,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    ILLEGAL_STATE = 401,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901,
};

struct fake_stream {
    struct fake_stream *prev, *next, *next_own;
    struct fake_context *context; /* NULL once it is destroyed */
    bool non_blocking, is_per_thread;
    int64_t launched_ns; /* when its last launch returned */
    struct fake_graph *capture;
    int64_t free_ns;
    int64_t queue_ns[QUEUE_ENTRIES];
    unsigned queued;
    unsigned connection;
    int64_t overlap_from_ns; /* when a dependent launch could start; 0 if no kernel is last */
};

struct fake_context {
    int device;
    bool alive;
    unsigned generation, retains;
    int64_t fault_ns;        /* when a kernel faults; 0 if none does */
    int64_t locked_until_ns; /* a copy that waits keeps every thread from recording an event */
    int64_t orphans_free_ns, blocking_orphans_free_ns; /* the work of destroyed streams */
    struct fake_context *next_green;                   /* a primary context leads its green ones */
    bool is_green;
    struct fake_stream *streams;
    struct fake_stream legacy;
    struct fake_event *events, *dead_events; /* the second died when it last ended */
    unsigned streams_made;
    int64_t fence_ns[CONNECTIONS]; /* each connection's last event */
};

struct fake_event {
    struct fake_context *context; /* NULL once it is destroyed */
    unsigned generation;
    int64_t time_ns;
    struct fake_graph *capture;
    struct fake_event *prev, *next;
};

/* What a call puts on a stream, or in a graph. */
struct fake_work {
    int64_t duration_ns, exec_ns; /* the second is the end of the first */
    uint32_t record_kind;         /* as CUPTI numbers them; 0 if it has no record */
    uint8_t copy_kind;
    const char *name;
    uint32_t blocks, threads;
    uint64_t bytes;
    uint64_t captured_id, running_id; /* of a node; their addresses are its handles */
    struct fake_work *next;
};

/* The fake CUPTI's view. Each is called under the lock. */
extern const struct fake_tracer {
    void (*call)(const char *function);
    void (*node)(uint32_t event, uint64_t *node, uint64_t *original);
    void (*work)(const struct fake_work *work, const struct fake_stream *stream, int64_t end_ns);
} * tracer;

struct fake_graph {
    int64_t duration_ns;
    struct fake_work *nodes;
    /* While it is captured. */
    struct fake_graph *next;
    pthread_t thread;
    int mode;
    bool invalid;
};

struct fake_function {
    char name[4096];
    bool is_kernel_handle, loaded;
};

enum memory_type {
    PAGEABLE,
    PINNED,
    ON_DEVICE
};

struct fake_call {
    const word *w;
    bool per_thread;
    int since; /* the CUDA version that brought this form of the function */
};

struct model {
    const char *function;
    int (*run)(const struct fake_call *call);
};
extern const struct model context_models[], launch_models[], memory_models[], stream_models[],
    wait_models[];

/* The modelled functions. Any other succeeds and does nothing. `found` starts as NULL, and saves
 * the search from the second call on. */
int model_call(const char *function, const struct model **found, const struct fake_call *call);

void device_lock(void);
void device_unlock(void);

/* Under the lock. Lets TSan see that this call comes after the earlier ones for `object`. Any
 * driver orders a handle's destruction before its reuse, and the profiler relies on that. */
void device_show_order(void *object);

/* Under the lock, which those that take time let go of meanwhile. */
void spend(int64_t ns);
void remove_created_streams(struct fake_context *context);
void remove_events(struct fake_context *context);
/* For a wait or query: ruins each capture whose mode forbids that, unless the thread's allows it.
 */
bool ruins_capture(void);
int64_t latest_free_ns(const struct fake_context *context, bool blocking_only);
int64_t ready_ns(const struct fake_stream *stream);
void enqueue(struct fake_stream *stream, int64_t duration_ns);
void enqueue_work(struct fake_stream *stream, struct fake_work work);
int status_of(const struct fake_context *context);
int wait_for(const struct fake_context *context, int64_t time_ns);
struct fake_stream *stream_of(word handle, bool per_thread);
enum memory_type memory_type_of(word address, int *device);

extern _Thread_local struct fake_context *current_context;
extern _Thread_local int capture_mode;

/* Tests set these. */
extern bool streams_share_one_queue;  /* as when there are more than hardware connections */
extern bool events_fence_connections; /* they wait for, and hold up, every eighth stream */
extern int64_t dependent_overlap;     /* how many dependent launches run at once, if not one */
extern double drift_ppm, wander_ppm;  /* the GPU's clock gains the first, give or take the second */
extern int64_t next_record_stall_ns;  /* the thread is held up between a kernel and an event */
extern int64_t launch_delay_ns;       /* each kernel waits for the GPU this long */
extern int64_t launches_until_stall;  /* then one launch is held up for 2 ms */
extern void (*during_record_stall)(void);         /* what another thread does meanwhile */
extern int capture_question_error;                /* what cuStreamIsCapturing returns */
extern int kernel_registers, kernel_shared_bytes; /* what cuFuncGetAttribute says of any kernel */
/* What other threads do while this one is on its way into a modelled function, or into
 * cuCtxGetCurrent. */
extern _Thread_local void (*before_each_call)(const char *function);
/* And read these. */
extern int kernel_questions; /* how often that was asked */
extern int64_t last_kernel_start_ns;
extern int64_t events_recorded;

/* Aborts: the profiler did something that would harm a real program. */
void require(bool condition, const char *harm);

#endif
