#include "analysis/sketch/sketch.h"

#include "analysis/sketch/draw.h"
#include "analysis/sketch/pen.h"
#include "analysis/sketch/tuning.h"

/* Each try aims this far below the room, since size is not quite in proportion to detail. */
#define AIM_PERCENT 90

struct sketch *album_add(struct album *album, const struct process *process, char *title)
{
    album->sketches = make_room(album->sketches, album->count, sizeof *album->sketches);
    struct sketch *sketch = &album->sketches[album->count++];
    *sketch = (struct sketch){.title = title, .process = process};
    /* Whatever the findings, there are exact calls where the steady state begins and ends. */
    sketch_cue(sketch, (struct cue){.kind = CUE_STEADY});
    return sketch;
}

void sketch_cue(struct sketch *sketch, struct cue cue)
{
    sketch->cues = make_room(sketch->cues, sketch->cue_count, sizeof cue);
    sketch->cues[sketch->cue_count++] = cue;
}

void sketch_offer_step(struct sketch *sketch, struct step_place step, bool is_notable)
{
    sketch->steps = make_room(sketch->steps, sketch->step_count, sizeof step);
    sketch->steps[sketch->step_count++] = step;
    sketch->notable_count += is_notable;
}

const struct moment *sketch_moment(const struct sketch *sketch, const void *about)
{
    for (size_t i = 0; i < sketch->cue_count; i++)
        if (sketch->moments[i].about == about)
            return stretches_touch(sketch->moments[i].mark, sketch->extent) ? &sketch->moments[i]
                                                                            : NULL;
    return NULL;
}

/* What the filters leave of the recording, from its first instant to its last. */
static struct stretch extent_of(const struct study *study)
{
    const struct spans *window = &study->window;
    if (!selects_by_time(study->selection) && !study->selection->range &&
        !has_windows(study->windows))
        return (struct stretch){0, study->phases.end_ns};
    if (!window->count)
        return (struct stretch){0, 0};
    int64_t from_ns = spans_start_after(window, 0);
    /* A host that runs ahead makes a step's calls before that step's time. */
    if (study->selection->first_step && !study->selection->range)
        from_ns = least(from_ns, study->from_ns);
    return (struct stretch){from_ns, window->list[window->count - 1].to_ns};
}

/* A trace that was cut short ends with the start of its last row, and a hang is known to go on. */
static void extend_to(struct stretch *extent, const struct study *study, int64_t end_ns)
{
    const struct selection *selection = study->selection;
    if (extent->to_ns && extent->to_ns == study->phases.end_ns)
        extent->to_ns =
            most(extent->to_ns, selection->to_ns ? least(end_ns, selection->to_ns) : end_ns);
}

static size_t count_bars(const struct trace *trace, const struct hang *hang, struct stretch extent)
{
    size_t count = hang->count;
    EACH_CALL(trace, call) {
        count += stretches_touch((struct stretch){call->start_ns, return_ns(call)}, extent);
        count += is_on_gpu(call) &&
                 stretches_touch((struct stretch){call->gpu_start_ns, gpu_end_ns(call)}, extent);
    }
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct range *range = &trace->ranges[i];
        count += stretches_touch(
            (struct stretch){range->start_ns, range->start_ns + range->host_ns}, extent);
    }
    for (uint32_t i = 0; i < trace->read_count; i++)
        count += stretches_touch(
            (struct stretch){trace->reads[i].start_ns, trace->reads[i].start_ns}, extent);
    return count;
}

struct order {
    struct sketch *sketch;
    struct room room;
};

static void fit(const struct order *order, const struct study *study, const struct hang *hang)
{
    struct sketch *sketch = order->sketch;
    size_t all = count_bars(study->trace, hang, sketch->extent);
    int64_t room_bytes = (int64_t)order->room.bytes;
    for (int64_t bars = least(room_bytes / USUAL_BAR_BYTES, (int64_t)all);;) {
        sketch_draw(sketch, study, hang, (size_t)bars == all ? SIZE_MAX : (size_t)bars);
        int64_t bytes = (int64_t)order->room.bytes_of(sketch);
        if (bytes <= room_bytes || !bars)
            return;
        sketch_erase(sketch);
        bars = scale(bars, room_bytes * AIM_PERCENT / 100, bytes);
    }
}

static void draw_to_fit(void *context, const struct process *process, struct study *study)
{
    const struct order *order = context;
    struct sketch *sketch = order->sketch;
    struct hang hang = hang_find(study, process);
    sketch->extent = extent_of(study);
    extend_to(&sketch->extent, study, hang.until_ns);
    sketch->steady = (struct stretch){study->phases.steady_from_ns, study->phases.steady_to_ns};
    sketch->moments = allocate_array(sketch->cue_count, sizeof *sketch->moments);
    for (size_t i = 0; i < sketch->cue_count; i++)
        sketch->moments[i] = moment_find(study, &sketch->cues[i]);
    sketch->steps_are_ranges = study->selection->per;
    /* With --range it is the ranges that were asked for. */
    if (sketch->shows_steps && !study->selection->range)
        sketch->typical = step_place_of(study, typical_step(study));
    if (sketch->extent.to_ns > sketch->extent.from_ns)
        fit(order, study, &hang);
    hang_release(&hang);
}

static int64_t claim_of(const struct sketch *sketch)
{
    return (int64_t)sketch->cue_count + (sketch->step_count ? MOMENTS_PER_PLOT : 0);
}

bool album_draw(struct album *album, struct trace_cache *cache, const struct selection *selection,
                const struct room *room)
{
    int64_t claims = 0;
    for (size_t i = 0; i < album->count; i++)
        claims += claim_of(&album->sketches[i]);
    /* Those in the cache go first, so that they leave memory before another is read. */
    for (int from_cache = 1; from_cache >= 0; from_cache--) {
        for (struct sketch *each = album->sketches; each < album->sketches + album->count; each++) {
            if (each->moments || (from_cache && !trace_cache_holds(cache, each->process)))
                continue;
            struct order order = {each, *room};
            order.room.bytes = (size_t)scale((int64_t)room->bytes, claim_of(each), claims);
            if (!trace_cache_use(cache, each->process, selection, draw_to_fit, &order))
                return false;
        }
        trace_cache_release(cache);
    }
    return true;
}

void album_release(struct album *album)
{
    for (size_t i = 0; i < album->count; i++) {
        sketch_erase(&album->sketches[i]);
        free(album->sketches[i].title);
        free(album->sketches[i].cues);
        free(album->sketches[i].steps);
        free(album->sketches[i].moments);
    }
    free(album->sketches);
}
