#include "preload/timing/events/calibration.h"

#include "preload/base/median.h"
#include "preload/base/settings.h"
#include "preload/timing/events/anchors.h"
#include "preload/timing/events/spin_kernel.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    UNTRIED,
    TRIED,
    CALIBRATED
};

static struct {
    atomic_int state;
    struct calibration result;
} devices[MAX_DEVICES];

/* After any step fails, the later ones do nothing. */
struct rig {
    struct gpu_clock *clock;
    CUfunction spin;
    CUevent events[CALIBRATION_SAMPLES + 1];
    int64_t deadline_ns, backlog_ns;
    bool failed;
};

static void launch(struct rig *rig, int64_t spin_ns)
{
    void *parameters[] = {&spin_ns};
    rig->failed = rig->failed || now_ns() > rig->deadline_ns ||
                  driver.launch(rig->spin, 1, 1, 1, 1, 1, 1, 0, rig->clock->stream, parameters,
                                NULL) != CUDA_SUCCESS;
}

static void record(struct rig *rig, int event)
{
    rig->failed =
        rig->failed || driver.event_record(rig->events[event], rig->clock->stream) != CUDA_SUCCESS;
}

static int64_t time_of(struct rig *rig, int event)
{
    int64_t time_ns = 0;
    rig->failed = rig->failed || anchors_await(rig->clock, rig->events[event], rig->deadline_ns,
                                               &time_ns) != EVENT_READ;
    return time_ns;
}

/* From a launch's return to the event after it, one launch at a time. Anchors scatter, so each
 * sample has its own. */
static int64_t measure_idle(struct rig *rig, int64_t spin_ns)
{
    int64_t samples[CALIBRATION_SAMPLES];
    for (int i = 0; i < CALIBRATION_SAMPLES; i++) {
        if (!rig->failed)
            anchors_renew(rig->clock);
        launch(rig, spin_ns);
        int64_t returned_ns = now_ns();
        record(rig, 0);
        samples[i] = time_of(rig, 0) - returned_ns;
    }
    return median_ns(samples, CALIBRATION_SAMPLES);
}

/* A blocking launch less its kernel, between events as the program's are. */
static int64_t measure_blocking(struct rig *rig, int64_t spin_ns, size_t count)
{
    int64_t samples[CALIBRATION_SAMPLES];
    for (size_t i = 0; i < count; i++) {
        record(rig, 0);
        int64_t called_ns = now_ns();
        launch(rig, spin_ns);
        samples[i] = now_ns() - called_ns - spin_ns;
        record(rig, 1);
    }
    return median_ns(samples, count);
}

/* False if the long kernel ended too soon: the gaps would then be the host's. */
static bool issue_backlog(struct rig *rig, int64_t spin_ns, int launches, int gaps)
{
    launch(rig, rig->backlog_ns);
    record(rig, 0);
    for (int gap = 1; gap <= gaps; gap++) {
        for (int i = 0; i < launches; i++)
            launch(rig, spin_ns);
        record(rig, gap);
    }
    int64_t unused_ns = 0;
    return rig->failed || gpu_clock_read(rig->clock, rig->events[0], &unused_ns) == EVENT_NOT_READY;
}

/* The gap between events, with `launches` kernels in it, when all waited behind one long kernel. */
static int64_t measure_queued(struct rig *rig, int64_t spin_ns, int launches, int gaps)
{
    while (!issue_backlog(rig, spin_ns, launches, gaps)) {
        rig->backlog_ns *= 2;
        rig->failed = now_ns() + rig->backlog_ns > rig->deadline_ns;
    }
    int64_t samples[CALIBRATION_SAMPLES];
    for (int i = 0; i < gaps; i++)
        samples[i] = time_of(rig, i + 1) - time_of(rig, i);
    return median_ns(samples, (size_t)gaps);
}

static void measure(struct rig *rig, struct calibration *result)
{
    launch(rig, 0); /* the first launch is slower, and would delay the anchor's probes */
    record(rig, 0);
    time_of(rig, 0);
    for (int i = 0; i < LAG_SAMPLES && !rig->failed && !anchors_have_settled(rig->clock); i++) {
        anchors_renew(rig->clock);
        rig->failed = now_ns() > rig->deadline_ns;
    }
    rig->failed = rig->failed || !anchors_have_settled(rig->clock); /* the GPU is not ours alone */
    if (settings.launch_blocking) {
        result->blocking_short_ns = measure_blocking(rig, 0, CALIBRATION_SAMPLES);
        result->blocking_long_ns =
            measure_blocking(rig, CALIBRATION_LONG_SPIN_NS, CALIBRATION_SAMPLES / 2);
        return;
    }
    result->pair_ns = measure_queued(rig, 0, 0, CALIBRATION_SAMPLES);
    int64_t bracketed_ns = measure_queued(rig, 0, 1, CALIBRATION_SAMPLES);
    int64_t run_ns = measure_queued(rig, 0, 1 + CALIBRATION_RUN_LAUNCHES, CALIBRATION_RUNS);
    int64_t period_ns = (run_ns - bracketed_ns) / CALIBRATION_RUN_LAUNCHES;
    result->empty_ns = period_ns / EMPTY_KERNELS_PER_PERIOD;
    result->event_ns = bracketed_ns - period_ns;
    result->queued_ns = bracketed_ns - result->empty_ns;
    /* On an idle stream an empty kernel is over before its end event arrives, so use a longer one,
     * whose length the queued bracket gives. */
    int64_t spun_ns =
        measure_queued(rig, CALIBRATION_SPIN_NS, 1, CALIBRATION_SAMPLES) - result->queued_ns;
    result->idle_ns = measure_idle(rig, CALIBRATION_SPIN_NS) - spun_ns;
    rig->failed = rig->failed || period_ns < 0 || result->event_ns < 0;
}

static bool calibrate_in(struct context *context, struct calibration *result)
{
    struct rig rig = {.clock = &events_of(context)->clock,
                      .deadline_ns = now_ns() + CALIBRATION_DEADLINE_NS,
                      .backlog_ns = CALIBRATION_BACKLOG_NS};
    anchors_renew(rig.clock);
    int64_t loading_from_ns = now_ns();
    if (!rig.clock->anchor_ns || !(rig.spin = spin_kernel_load()))
        return false;
    rig.deadline_ns += now_ns() - loading_from_ns;
    for (int i = 0; i <= CALIBRATION_SAMPLES && !rig.failed; i++)
        rig.failed = driver.event_create(&rig.events[i], CU_EVENT_DEFAULT) != CUDA_SUCCESS;
    measure(&rig, result);
    struct event_stash used = {0};
    for (int i = 0; i <= CALIBRATION_SAMPLES; i++)
        event_stash_put(&used, &events_of(context)->pool, rig.events[i]);
    event_stash_empty(&used, &events_of(context)->pool);
    event_pool_stock(&events_of(context)->pool,
                     EVENTS_MADE_AT_START / (settings.sample > 1 ? 4U : 1U), rig.deadline_ns);
    return !rig.failed;
}

void calibrate(struct context *context)
{
    int state = UNTRIED;
    if (!settings.sample || context->device >= MAX_DEVICES || events_of(context)->pool.made ||
        context->closing ||
        !atomic_compare_exchange_strong(&devices[context->device].state, &state, TRIED))
        return;
    struct calibration *result = &devices[context->device].result;
    int64_t began_ns = now_ns();
    struct driver_visit visit;
    if (!driver_enter(context->handle, &visit))
        return;
    pthread_mutex_lock(&context->clock_lock);
    bool succeeded = calibrate_in(context, result);
    pthread_mutex_unlock(&context->clock_lock);
    driver_leave(&visit);
    result->took_ns = now_ns() - began_ns;
    if (succeeded)
        devices[context->device].state = CALIBRATED;
}

const struct calibration *calibration_of(int device)
{
    bool calibrated = device < MAX_DEVICES && devices[device].state == CALIBRATED;
    return calibrated ? &devices[device].result : NULL;
}

int64_t calibration_blocking_ns(const struct calibration *bias, int64_t call_ns)
{
    int64_t rise_ns = bias->blocking_long_ns - bias->blocking_short_ns;
    int64_t waited_ns =
        min_ns(max_ns(call_ns - bias->blocking_short_ns, 0), CALIBRATION_LONG_SPIN_NS);
    return bias->blocking_short_ns + rise_ns * waited_ns / CALIBRATION_LONG_SPIN_NS;
}

bool calibration_describe(int device, char *text, size_t size)
{
    const struct calibration *bias = calibration_of(device);
    if (!bias)
        return false;
    if (settings.launch_blocking)
        snprintf(text, size,
                 "blocking_short_ns=%" PRId64 " blocking_long_ns=%" PRId64 " took_ns=%" PRId64,
                 bias->blocking_short_ns, bias->blocking_long_ns, bias->took_ns);
    else
        snprintf(text, size,
                 "idle_ns=%" PRId64 " queued_ns=%" PRId64 " pair_ns=%" PRId64 " empty_ns=%" PRId64
                 " event_ns=%" PRId64 " took_ns=%" PRId64,
                 bias->idle_ns, bias->queued_ns, bias->pair_ns, bias->empty_ns, bias->event_ns,
                 bias->took_ns);
    return true;
}
