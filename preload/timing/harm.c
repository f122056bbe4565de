#include "preload/timing/harm.h"

#include "format/waits.h"
#include "preload/base/settings.h"
#include "preload/gpu/contexts.h"
#include "preload/timing/lanes.h"
#include "preload/timing/sampling.h"
#include "preload/timing/thinning.h"

/* Untimed operations in a row on one stream. Only their time together can be measured. */
struct stretch {
    int64_t from_ns;
    int64_t serial_ns; /* what they would take with events between them */
    unsigned thinned, links, stratum_count;
    uint16_t strata[MOST_STRATA_IN_STRETCH];
};

/* A stream that has lately been given work. Unlike a lane, it follows the untimed work too. */
static struct feed {
    struct context *context;
    int stream;
    int64_t fed_ns, last_end_ns;
    int64_t free_ns;  /* when it should be idle, by the usual times of its work */
    unsigned stratum; /* of its latest work */
    bool leaves_room; /* that is a launch too small to fill its queue's share of the GPU */
    bool ends_with_kernel;
    struct stretch stretch;
} feeds[MAX_FEEDS];
static unsigned feed_count;

static struct history {
    int64_t alone_ns; /* the recent mean of its timings */
    double footprint; /* the share of the GPU that all of its blocks would take */
    /* In chains. */
    unsigned serialized, trials;
    unsigned seen;               /* in stretches that are not yet judged */
    int64_t serial_ns, saved_ns; /* of its recent stretches */
    /* Among many streams. */
    unsigned calm, calm_spells;
} histories[SAMPLING_STRATA];

/* From one of our events to the start of the kernel that is queued behind it. */
static int64_t event_gap_ns;

/* Time that events cost or would cost, less what the program can afford as time passes. */
static bool adds_up_to_harm(struct context *context, int64_t now, int64_t stake_ns)
{
    struct context_history *history = &context->history;
    int64_t afforded_ns = max_ns(now - history->staked_at_ns, 0) / NEGLIGIBLE_SHARE;
    history->staked_at_ns = max_ns(history->staked_at_ns, now);
    history->stake_ns = min_ns(max_ns(history->stake_ns - afforded_ns, 0) + stake_ns, 2 * HARM_NS);
    return history->stake_ns >= HARM_NS;
}

/* Each false alarm costs timings, so the next needs four times the evidence. */
static unsigned backed_off(unsigned count, unsigned alarms)
{
    return count << 2 * (alarms < MOST_BACK_OFFS ? alarms : MOST_BACK_OFFS);
}

static struct feed *feed_for(const struct call_request *request)
{
    struct feed *stalest = feeds;
    for (struct feed *feed = feeds; feed < feeds + feed_count; feed++) {
        if (feed->stream == request->stream && feed->context == request->context)
            return feed;
        stalest = feed->fed_ns < stalest->fed_ns ? feed : stalest;
    }
    if (feed_count < MAX_FEEDS && (!feed_count || stalest->fed_ns > request->enter_ns - SECOND))
        stalest = &feeds[feed_count++];
    *stalest = (struct feed){
        .context = request->context, .stream = request->stream, .fed_ns = request->enter_ns};
    return stalest;
}

/* Chains. How far launches overlap shows only with no event between them, so that is tried. */

static void start_trial(unsigned stratum)
{
    if (thinning_of(stratum))
        return;
    struct history *history = &histories[stratum];
    history->trials++;
    history->serialized = history->seen = 0;
    history->serial_ns = history->saved_ns = 0;
    thinning_lease(stratum, THINNED_IN_CHAIN, TRIAL_LAUNCHES);
}

/* Under sampling it counts for all that it stands for: their times would not add up either. */
static void note_serialized(const struct row *operation, unsigned stratum, int64_t end_ns)
{
    struct history *history = &histories[stratum];
    unsigned weight = operation->request->weight ? operation->request->weight : 1;
    unsigned due = backed_off(SERIALIZED_BEFORE_TRIAL, history->trials);
    const struct history *before = &histories[operation->follows];
    int64_t overlap_ns = min_ns(operation->exec_ns, min_ns(history->alone_ns, before->alone_ns));
    if (history->footprint + before->footprint > 1)
        overlap_ns = min_ns(overlap_ns, PROLOGUE_NS);
    int64_t stake_ns = min_ns(overlap_ns + event_gap_ns, 2 * HARM_NS) * weight;
    /* One that failed its trial must not meanwhile bring on those of others. */
    bool is_cleared = history->serialized + SERIALIZED_BEFORE_TRIAL < due;
    if (is_cleared || adds_up_to_harm(operation->request->context, end_ns, stake_ns))
        history->serialized = (unsigned)min_ns((int64_t)history->serialized + weight, due);
    if (history->serialized == due) {
        start_trial(operation->follows);
        start_trial(stratum);
    }
}

static void extend(struct stretch *stretch, const struct row *operation, unsigned stratum)
{
    const struct call_request *request = operation->request;
    bool is_first = !stretch->from_ns;
    if (is_first)
        stretch->from_ns = request->enter_ns;
    stretch->serial_ns += histories[stratum].alone_ns;
    if (request->thinning != THINNED_IN_CHAIN)
        return;
    stretch->serial_ns += event_gap_ns;
    stretch->thinned++;
    stretch->links += !is_first && operation->is_link;
    for (unsigned i = 0; i < stretch->stratum_count; i++)
        if (stretch->strata[i] == stratum)
            return;
    if (stretch->stratum_count < MOST_STRATA_IN_STRETCH)
        stretch->strata[stretch->stratum_count++] = (uint16_t)stratum;
}

/* It was over by `until_ns`. If its stream was idle before that, events would have had the room. */
static void judge(const struct stretch *stretch, const struct feed *feed, int64_t until_ns)
{
    int64_t took_ns = until_ns - max_ns(stretch->from_ns, feed->last_end_ns);
    int64_t saved_ns = stretch->links ? max_ns(stretch->serial_ns - took_ns, 0) : 0;
    bool matters = adds_up_to_harm(feed->context, until_ns, saved_ns);
    for (unsigned i = 0; i < stretch->stratum_count; i++) {
        unsigned stratum = stretch->strata[i];
        struct history *history = &histories[stratum];
        history->serial_ns += stretch->serial_ns;
        history->saved_ns += saved_ns;
        history->seen += stretch->thinned;
        if (history->seen < TRIAL_LAUNCHES / 2 || thinning_of(stratum) == THINNED_IN_CROWD)
            continue;
        if (history->saved_ns * NEGLIGIBLE_SHARE < history->serial_ns - history->saved_ns) {
            thinning_lease(stratum, NOT_THINNED, 0);
        } else if (matters || history->trials) {
            /* That it matters is what began a trial, which may come after a pause. */
            thinning_lease(stratum, THINNED_IN_CHAIN, LEASE_LAUNCHES);
            history->trials = 0;
        }
        history->seen = 0;
        history->serial_ns /= 2;
        history->saved_ns /= 2;
    }
}

/* Crowds. An event waits for all earlier work in its hardware queue, and holds up all later work.
 */

static bool is_busy(const struct feed *feed, const struct call_request *entering)
{
    return feed->context == entering->context && feed->free_ns >= entering->enter_ns;
}

static void lease_in_crowd(unsigned stratum)
{
    histories[stratum].calm = 0;
    thinning_lease(stratum, THINNED_IN_CROWD, LEASE_LAUNCHES);
}

static void note_calm(unsigned stratum)
{
    struct history *history = &histories[stratum];
    if (thinning_of(stratum) == THINNED_IN_CROWD &&
        ++history->calm > backed_off(CALM_LAUNCHES, history->calm_spells)) {
        history->calm_spells++;
        thinning_lease(stratum, NOT_THINNED, 0);
    }
}

static void look_for_crowd(const struct call_request *request, unsigned stratum)
{
    struct context_history *history = &request->context->history;
    unsigned busy = 0;
    bool has_room = false;
    for (const struct feed *feed = feeds; feed < feeds + feed_count; feed++) {
        busy += is_busy(feed, request);
        has_room |= is_busy(feed, request) && feed->leaves_room;
    }
    history->fed_streams = busy;
    busy = busy > history->busy_lanes ? busy : history->busy_lanes;
    /* A launch behind one of its own stream holds up the queue with no event too. */
    int64_t stake_ns = request->stream == history->last_fed_stream
                           ? 0
                           : (histories[stratum].alone_ns + event_gap_ns) / settings.connections;
    history->last_fed_stream = request->stream;
    if (busy <= settings.connections || !has_room ||
        !adds_up_to_harm(request->context, request->enter_ns, stake_ns)) {
        note_calm(stratum);
        return;
    }
    for (const struct feed *feed = feeds; feed < feeds + feed_count; feed++)
        if (is_busy(feed, request))
            lease_in_crowd(feed->stratum);
}

void harm_note_entry(struct row *operation)
{
    const struct call_request *request = operation->request;
    struct feed *feed = feed_for(request);
    feed->fed_ns = request->enter_ns;
    if ((request->traits & TIMED) && feed->stretch.from_ns) {
        if (feed->stretch.thinned && (operation->closes = malloc(sizeof feed->stretch)))
            *operation->closes = feed->stretch;
        feed->stretch = (struct stretch){0};
    }
    /* The program's own event, or a copy, breaks a chain as ours does. */
    operation->is_link = feed->ends_with_kernel && (request->traits & OVERLAPS_PREVIOUS);
    feed->ends_with_kernel = request->kind == KIND_KERNEL;
    if (request->effect != EFFECT_WORK)
        return;
    unsigned stratum = sampling_stratum(request);
    if (!(request->traits & TIMED))
        extend(&feed->stretch, operation, stratum);
    operation->follows = feed->stratum;
    feed->stratum = stratum;
    feed->leaves_room = uses_multiprocessors(operation) &&
                        histories[stratum].footprint * (double)settings.connections < 1;
    feed->free_ns = max_ns(feed->free_ns, request->enter_ns) + histories[stratum].alone_ns;
    look_for_crowd(request, stratum);
}

static double larger_share(double share, double needed, int held)
{
    return held && needed / held > share ? needed / held : share;
}

/* 0 if it is not known, as of a graph. */
static double footprint_of(const struct row *operation)
{
    const struct call_request *request = operation->request;
    const struct device_size *size = &request->context->size;
    struct kernel_needs needs = operation->outcome->needs;
    double blocks = (double)request->grid[0] * request->grid[1] * request->grid[2];
    double threads = (double)request->block[0] * request->block[1] * request->block[2];
    double share = larger_share(0, threads, size->threads);
    share = larger_share(share, threads * needs.registers, size->registers);
    share =
        larger_share(share, (double)needs.static_shared + request->dynamic_shared, size->shared);
    return larger_share(0, blocks * share, size->multiprocessors);
}

static void note_timing(const struct row *operation, int64_t ready_ns, int64_t end_ns)
{
    unsigned stratum = sampling_stratum(operation->request);
    int64_t *alone_ns = &histories[stratum].alone_ns;
    /* Where the host was held up it says nothing, and a first launch may have been. */
    if (!operation->host_stalled && !(operation->tags & TAG_PAGEABLE))
        *alone_ns += (min_ns(operation->exec_ns, SECOND) - *alone_ns) / (*alone_ns ? 8 : 1);
    if (operation->request->kind == KIND_KERNEL && operation->gpu_cost_ns > 0 &&
        ready_ns != UNKNOWN_NS)
        track_usual(&event_gap_ns, min_ns(operation->gpu_start_ns - ready_ns, SLOW_CALL_NS));
    histories[stratum].footprint = footprint_of(operation);
    if (operation->is_link && (operation->tags & TAG_SERIALIZED))
        note_serialized(operation, stratum, end_ns);
}

void harm_note_end(struct row *operation, int64_t ready_ns, int64_t end_ns)
{
    struct feed *feed = feed_for(operation->request);
    if (operation->closes && ready_ns != UNKNOWN_NS)
        judge(operation->closes, feed, operation->outcome->start_event ? ready_ns : end_ns);
    feed->last_end_ns = end_ns;
    if (!operation->lane_next && !operation->lane->untimed_id)
        feed->free_ns = 0;
    if (operation->exec_ns != UNKNOWN_NS)
        note_timing(operation, ready_ns, end_ns);
}

void harm_note_drain(const struct row *synchronize)
{
    const struct call_request *request = synchronize->request;
    for (struct feed *feed = feeds; feed < feeds + feed_count; feed++) {
        if (feed->context != request->context || feed->fed_ns > request->enter_ns ||
            (synchronize->lane && feed->stream != request->stream))
            continue;
        if (feed->stretch.thinned)
            judge(&feed->stretch, feed, synchronize->outcome->real_end_ns);
        if (feed->stretch.from_ns)
            feed->stretch = (struct stretch){0};
        feed->free_ns = 0;
    }
}

void harm_forget(const struct context *context)
{
    for (struct feed *feed = feeds; feed < feeds + feed_count; feed++) {
        if (feed->context == context)
            *feed = (struct feed){0};
    }
}
