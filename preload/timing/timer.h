/* The source of GPU times. The rest of the preload knows it only through this; events/ is one.
 *
 * It is given the calls that have the trait TIMED, each an operation on its lane. */
#ifndef SYNCPROF_TIMER_H
#define SYNCPROF_TIMER_H

#include "preload/timing/bracket.h"
#include "preload/timing/row.h"

#define NEVER INT64_MAX

struct timer {
    bool serializes; /* what it puts on a stream keeps dependent launches from overlapping */

    /* The program's threads. */

    /* Once. It calls contexts_start. */
    void (*start)(void);
    /* When the program has made a context; and once we have closed one that it is about to end. */
    void (*prepare)(struct context *context);
    void (*retire)(struct context *context);
    /* Gets what it needs for an operation that follows `tail`; or at once gives false. */
    bool (*reserve)(struct bracket *bracket, const struct call_request *request,
                    struct thread_context *mine, enum stream_tail tail);
    /* Around the real call, perhaps closing more than once. To give up, they set `untimed`. */
    void (*open)(struct bracket *bracket, struct call *call);
    void (*close)(struct bracket *bracket, struct call *call, bool ran);

    /* The writer. */

    /* The latest moment, up to the one wanted, by which it knows of every operation that had ended.
     * The sweep goes no further, so only up to there does NEVER mean "still running". */
    int64_t (*complete_until_ns)(int64_t wanted_ns);
    /* Of an operation whose call has returned: whether its times will also show when any untimed
     * work before it was over. */
    bool (*bounds_earlier_work)(const struct row *operation);

    /* The next four take such an operation when it is the oldest of its lane. */

    /* NEVER if it has not; UNKNOWN_NS if that is lost, as is all unread in a closed context. */
    int64_t (*end_ns)(struct row *operation, int64_t now);
    /* Once it has ended: when its stream had finished everything before it, or UNKNOWN_NS. */
    int64_t (*ready_ns)(const struct row *operation);
    /* Fills the GPU's times of work, and tags what may distort them. Here and below, `end_ns` is
     * the timer's own or, if a synchronize proves it, sooner. */
    void (*measure)(struct row *operation, int64_t end_ns);
    /* The last that it sees of any operation, even a lost one. */
    void (*release)(const struct row *operation, int64_t end_ns);

    /* What timing that operation cost the program. */
    int64_t (*cost_ns)(const struct row *operation);
    /* The `detail` of a device's calibration row. False if it has none yet. */
    bool (*describe)(int device, char *text, size_t size);
};

extern struct timer timer;

#endif
