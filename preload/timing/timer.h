/* The sources of GPU times, events/ and cupti/. The rest of the preload knows them only through
 * this. Events time whatever CUPTI does not, so both can be at work at once.
 *
 * A timer is given the calls that have the trait TIMED, each an operation on its lane. */
#ifndef SYNCPROF_TIMER_H
#define SYNCPROF_TIMER_H

#include "preload/timing/bracket.h"
#include "preload/timing/row.h"

#define NEVER INT64_MAX
#define NOT_YET_TOLD (NEVER - 1)

struct timer {
    bool serializes; /* what it puts on a stream keeps dependent launches from overlapping */

    /* The program's threads. */

    /* Gets what it needs for an operation that follows `tail`; or at once gives false. */
    bool (*reserve)(struct bracket *bracket, const struct call_request *request,
                    struct thread_context *mine, enum stream_tail tail);
    /* Around the real call, perhaps closing more than once. To give up, they set `untimed`. */
    void (*open)(struct bracket *bracket, struct call *call);
    void (*close)(struct bracket *bracket, struct call *call, bool ran);

    /* The writer. */

    /* Of an operation whose call has returned: whether its times will also show when any untimed
     * work before it was over. */
    bool (*bounds_earlier_work)(const struct row *operation);

    /* The next four take such an operation when it is the oldest of its lane. */

    /* NEVER if it has not; UNKNOWN_NS if that is lost, as is all unread in a closed context; and
     * NOT_YET_TOLD if it may have, at which the sweep waits. */
    int64_t (*end_ns)(struct row *operation, int64_t now);
    /* Once it has ended: when its stream had finished everything before it, or UNKNOWN_NS. */
    int64_t (*ready_ns)(const struct row *operation);
    /* Fills the GPU's times of work, and tags what may distort them. Here and below, `end_ns` is
     * the timer's own or, if a synchronize proves it, sooner. */
    void (*measure)(struct row *operation, int64_t end_ns);
    /* The last that it sees of any operation, even a lost one. */
    void (*release)(const struct row *operation, int64_t end_ns);

    /* What timing that operation cost the program. Only of a timer that is sampled. */
    int64_t (*cost_ns)(const struct row *operation);
};

extern const struct timer event_timer, cupti_timer;

static inline const struct timer *timer_of(const struct call_request *request)
{
    return request->traits & BY_RECORD ? &cupti_timer : &event_timer;
}

/* The program's threads. */

/* Once. It calls contexts_start. */
void timers_start(void);
/* When the program has made a context. True if that has loaded a library with exit handlers. */
bool timers_prepare(struct context *context);
/* Once we have closed one that it is about to end; and all of them, at exit. */
void timers_retire(struct context *context);
void timers_stop(void);
/* Whether CUPTI is timing what it can. Then nothing is sampled. */
bool timers_use_records(void);
/* The call that the thread is about to make in a capture; NULL once it has. */
void timers_note_captured(const struct call_request *request);
/* Another profiler is about to use CUPTI. At any time. */
void timers_step_aside(void);

/* The writer, before each pass. The first may be held up in the driver, and unless it is urgent
 * asks for times only now and then. */
void timers_ask(bool is_urgent);
void timers_take_in(int64_t swept_ns);

/* The `detail` of a device's calibration row. False if it has none yet. */
bool timers_describe(int device, char *text, size_t size);

struct cupti_facts {
    const char *path; /* NULL if it has not been used */
    uint32_t version;
    int64_t until_ns; /* 0 while it is */
    uint64_t dropped_records, unmatched_records;
};
struct cupti_facts timers_cupti_facts(void);

#endif
