/* Splits a call that blocked into its wait and the rest, with an arrow from the work that ended the
 * wait. Perfetto draws an arrow to the start of a slice, so one to the whole call would point back
 * in time. */
#include "analysis/timeline/drawing.h"

#include "analysis/study/tally.h"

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
        ender = awaited_ender(awaited, call);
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
