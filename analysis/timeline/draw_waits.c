/* Splits a call that blocked into its wait and the rest, with an arrow from the work that ended the
 * wait. Perfetto draws an arrow to the start of a slice, so one to the whole call would point back
 * in time. */
#include "analysis/timeline/drawing.h"

#include "analysis/study/tally.h"

static int64_t miss_ns(const struct call *work, int64_t until_ns)
{
    return llabs(gpu_end_ns(work) - until_ns);
}

/* Of `best` and the lane's work during the wait, whichever ended closest to the wait's end. */
static const struct call *closest_in_lane(const struct awaited *awaited, uint32_t lane,
                                          const struct call *waiter, const struct call *best)
{
    const struct call *calls = awaited->trace->calls;
    int64_t until_ns = waiter->start_ns + waited_ns(waiter);
    for (uint32_t i = awaited->oldest[lane]; i < waiter - calls; i = calls[i].next_in_lane) {
        const struct call *work = &calls[i];
        if (!is_on_gpu(work))
            continue;
        if (work->gpu_start_ns >= until_ns)
            break;
        if (!best || miss_ns(work, until_ns) < miss_ns(best, until_ns))
            best = work;
    }
    return best;
}

/* NULL if the trace has no work that was running. `awaited` must have caught up with the waiter. */
static const struct call *ender_of(const struct awaited *awaited, const struct call *waiter)
{
    struct awaited_scope scope = awaited_scope_of(awaited, waiter);
    const struct call *ender = closest_in_lane(awaited, scope.own, waiter, NULL);
    /* Its own lane can take most of a wait, and yet another end it. */
    scope.own_only =
        ender && miss_ns(ender, waiter->start_ns + waited_ns(waiter)) <= SAME_MOMENT_NS;
    for (uint32_t i = 0; i < awaited->busy_count; i++)
        if (awaited_in_scope(awaited, scope, awaited->busy_lanes[i]))
            ender = closest_in_lane(awaited, awaited->busy_lanes[i], waiter, ender);
    return ender;
}

/* The caller frees it. */
static char *name_of_wait(const struct call *call, struct map *tally)
{
    tally_sort(tally);
    const struct share *largest = map_first(tally);
    if (call->tags & TAG_QUEUE_FULL)
        return copy_text("waiting for room in the launch queue");
    if (!largest)
        return copy_text("waiting for the GPU");
    if (map_count(tally) == 1)
        return format_text("waiting for %s", largest->name);
    return format_text("waiting for %s and %zu more", largest->name, map_count(tally) - 1);
}

static void draw_rest(const struct drawing *drawing, const struct call *call,
                      const struct slice_event *wait, const struct call *ender)
{
    char *name = format_text("%s resumes", label_function(label_at(drawing->trace, call->label)));
    struct slice_event rest = {.name = name,
                               .category = "resume",
                               .track = wait->track,
                               .start_ns = wait->end_ns,
                               .end_ns = return_ns(call),
                               .tags = wait->tags,
                               .ends_arrow = ender && has_gpu_slice(drawing, ender) &&
                                             ender->gpu_start_ns < wait->end_ns};
    if (rest.ends_arrow)
        rest.chain = chain_of_call(drawing->trace, ender);
    if (rest.ends_arrow || rest.end_ns > rest.start_ns)
        print_slice(drawing, rest, &(struct fact){"id", .number = call->id}, 1);
    free(name);
}

void draw_wait(struct drawing *drawing, struct awaited *awaited, const struct call *call,
               int64_t track)
{
    struct slice_event wait = {.category = "wait",
                               .track = track,
                               .start_ns = call->start_ns,
                               .end_ns = call->start_ns + waited_ns(call),
                               .tags = call->marks & GUESSED_WAIT ? TAG_ESTIMATED : 0};
    struct map tally = {0};
    const struct call *ender = call;
    if ((call->tags & TAG_BLOCKING) && is_on_gpu(call)) {
        /* Such a launch waits last, and for its own kernel. */
        wait.end_ns = return_ns(call);
        wait.start_ns = wait.end_ns - waited_ns(call);
        tally_add(&tally, label_title(label_at(drawing->trace, call->label)), waited_ns(call));
    } else {
        awaited_tally(awaited, call, &tally);
        ender = ender_of(awaited, call);
    }
    /* With neither a measure nor any work to show for it, the wait is only a supposition. */
    if (ender || !(call->marks & GUESSED_WAIT)) {
        char *name = name_of_wait(call, &tally);
        wait.name = name;
        print_slice(drawing, wait, &(struct fact){"id", .number = call->id}, 1);
        draw_rest(drawing, call, &wait, ender);
        free(name);
    }
    map_clear(&tally, NULL);
}
