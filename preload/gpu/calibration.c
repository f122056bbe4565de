#include "preload/gpu/calibration.h"

#include "preload/base/median.h"
#include "preload/base/settings.h"
#include "preload/gpu/spin_kernel.h"

#define NO_KERNEL (-1)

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
    int64_t deadline_ns;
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
    rig->failed = rig->failed || gpu_clock_await(rig->clock, rig->events[event], rig->deadline_ns,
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
            gpu_clock_renew(rig->clock);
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

/* The gap between events that were all waiting behind one long kernel. */
static int64_t measure_queued(struct rig *rig, int64_t spin_ns)
{
    launch(rig, CALIBRATION_BACKLOG_NS);
    record(rig, 0);
    for (int i = 1; i <= CALIBRATION_SAMPLES; i++) {
        if (spin_ns != NO_KERNEL)
            launch(rig, spin_ns);
        record(rig, i);
    }
    int64_t samples[CALIBRATION_SAMPLES];
    for (int i = 0; i < CALIBRATION_SAMPLES; i++)
        samples[i] = time_of(rig, i + 1) - time_of(rig, i);
    return median_ns(samples, CALIBRATION_SAMPLES);
}

/* From one empty kernel to the next in a backlog with no events, given what one reads with them. */
static int64_t measure_period(struct rig *rig, int64_t bracketed_ns)
{
    int64_t samples[CALIBRATION_RUNS];
    launch(rig, CALIBRATION_BACKLOG_NS);
    record(rig, 0);
    for (int run = 1; run <= CALIBRATION_RUNS; run++) {
        for (int i = 0; i <= CALIBRATION_RUN_LAUNCHES; i++)
            launch(rig, 0);
        record(rig, run);
    }
    for (int run = 0; run < CALIBRATION_RUNS; run++)
        samples[run] = time_of(rig, run + 1) - time_of(rig, run) - bracketed_ns;
    return median_ns(samples, CALIBRATION_RUNS) / CALIBRATION_RUN_LAUNCHES;
}

static void measure(struct rig *rig, struct calibration *result)
{
    launch(rig, 0); /* the first launch is slower, and would delay the anchor's probes */
    record(rig, 0);
    time_of(rig, 0);
    for (int i = 0; i < LAG_SAMPLES && !rig->failed && !gpu_clock_has_settled(rig->clock); i++) {
        gpu_clock_renew(rig->clock);
        rig->failed = now_ns() > rig->deadline_ns;
    }
    rig->failed = rig->failed || !gpu_clock_has_settled(rig->clock); /* the GPU is not ours alone */
    if (settings.launch_blocking) {
        result->blocking_short_ns = measure_blocking(rig, 0, CALIBRATION_SAMPLES);
        result->blocking_long_ns =
            measure_blocking(rig, CALIBRATION_LONG_SPIN_NS, CALIBRATION_SAMPLES / 2);
        return;
    }
    result->pair_ns = measure_queued(rig, NO_KERNEL);
    int64_t bracketed_ns = measure_queued(rig, 0);
    int64_t period_ns = measure_period(rig, bracketed_ns);
    result->empty_ns = period_ns / EMPTY_KERNELS_PER_PERIOD;
    result->event_ns = bracketed_ns - period_ns;
    result->queued_ns = bracketed_ns - result->empty_ns;
    /* On an idle stream an empty kernel is over before its end event arrives, so use a longer one,
     * whose length the queued bracket gives. */
    int64_t spun_ns = measure_queued(rig, CALIBRATION_SPIN_NS) - result->queued_ns;
    result->idle_ns = measure_idle(rig, CALIBRATION_SPIN_NS) - spun_ns;
}

static bool calibrate_in(struct context *context, struct calibration *result)
{
    struct rig rig = {.clock = &context->clock, .deadline_ns = now_ns() + CALIBRATION_DEADLINE_NS};
    gpu_clock_renew(rig.clock);
    int64_t loading_from_ns = now_ns();
    if (!rig.clock->anchor_ns || !(rig.spin = spin_kernel_load()))
        return false;
    rig.deadline_ns += now_ns() - loading_from_ns;
    for (int i = 0; i <= CALIBRATION_SAMPLES && !rig.failed; i++)
        rig.failed = driver.event_create(&rig.events[i], CU_EVENT_DEFAULT) != CUDA_SUCCESS;
    measure(&rig, result);
    struct event_stash used = {0};
    for (int i = 0; i <= CALIBRATION_SAMPLES; i++)
        event_stash_put(&used, &context->events, rig.events[i]);
    event_stash_empty(&used, &context->events);
    event_pool_stock(&context->events, EVENTS_MADE_AT_START / (settings.sample > 1 ? 4U : 1U),
                     rig.deadline_ns);
    return !rig.failed;
}

void calibrate(struct context *context)
{
    int state = UNTRIED;
    if (!settings.sample || context->device >= MAX_DEVICES || context->events.made ||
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
