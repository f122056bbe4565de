#include "analysis/sketch/draw.h"

#include "analysis/sketch/pen.h"
#include "analysis/sketch/tracks.h"
#include "analysis/sketch/tuning.h"
#include "analysis/study/awaited.h"
#include "analysis/study/range_work.h"
#include "analysis/study/tally.h"
#include "analysis/trace/nodes.h"

struct drawing {
    struct sketch *sketch;
    const struct study *study;
    const struct trace *trace;
    const struct hang *hang;
    struct layout layout;
    struct pen pen;
    struct awaited awaited;
};

static uint32_t text_number(struct sketch *sketch, const char *text)
{
    size_t bytes = strlen(text) + 1;
    uint32_t number = catalog_number(&sketch->texts, text, bytes, bytes);
    memcpy(catalog_at(&sketch->texts, number), text, bytes);
    return number;
}

/* Completes `look` with the texts of a label and a place. */
static uint32_t look_number(struct drawing *drawing, uint32_t label, uint32_t place,
                            struct look look)
{
    struct sketch *sketch = drawing->sketch;
    look.filtered_out &= !selects_all(drawing->study->selection);
    const uint32_t key[] = {label, place, look.ink, look.tags, look.estimated, look.filtered_out};
    uint32_t known = sketch->looks.count;
    uint32_t number = catalog_number(&sketch->looks, key, sizeof key, sizeof look);
    if (number == known) {
        const struct label *named = label_at(drawing->trace, label);
        look.name = text_number(sketch, label_title(named));
        look.api = text_number(sketch, named->api);
        look.site = text_number(sketch, site_of(drawing->trace, place));
        *(struct look *)catalog_at(&sketch->looks, number) = look;
    }
    return number;
}

static enum ink host_ink(const struct study *study, const struct call *call)
{
    return (enum ink)part_of(study, call);
}

static enum ink gpu_ink(const struct call *call)
{
    return is_launch(call) ? INK_KERNEL : is_copy(call) ? INK_COPY : INK_OTHER;
}

static void describe_call(struct drawing *drawing, struct bar *bar, const struct call *call,
                          uint32_t source, enum ink ink, enum call_mark guessed)
{
    bar->look = look_number(drawing, call->label, call->place,
                            (struct look){.ink = ink,
                                          .tags = call->tags,
                                          .estimated = call->marks & guessed,
                                          .filtered_out = !(call->marks & LISTED)});
    bar->source = source;
    bar->range = call->range;
    if (!names_events(call))
        bar->bytes = call->bytes;
}

static void note_wait(struct drawing *drawing, const struct call *call)
{
    struct sketch *sketch = drawing->sketch;
    struct map tally = {0};
    awaited_tally(&drawing->awaited, call, &tally);
    if (!map_count(&tally))
        return;
    uint64_t tracks = awaited_tracks(&drawing->awaited);
    tally_sort(&tally);
    char *names = tally_text(&tally, WORK_NAMED);
    sketch->waits = make_room(sketch->waits, sketch->wait_count, sizeof *sketch->waits);
    sketch->waits[sketch->wait_count++] =
        (struct wait){(uint32_t)(call - drawing->trace->calls), text_number(sketch, names), tracks};
    free(names);
    map_clear(&tally, NULL);
}

static struct bar *put(struct drawing *drawing, size_t track, struct stretch stretch, enum ink ink,
                       int64_t blocked_ns)
{
    return pen_put(&drawing->pen, &drawing->sketch->tracks[track], stretch, ink, blocked_ns);
}

static void draw_nodes(struct drawing *drawing, const struct call *launch, uint32_t source)
{
    const struct layout *layout = &drawing->layout;
    int64_t ends_ns[MOST_BRANCH_TRACKS] = {0};
    EACH_NODE_OF(drawing->trace, replay_of(drawing->trace, launch), each)
    {
        const struct call node = node_as_call(drawing->trace, launch, each);
        uint8_t row = node_row(ends_ns, layout->node_rows[node.lane], each);
        struct bar *bar =
            put(drawing, layout->of_lane[node.lane] + 1U + row,
                (struct stretch){each->start_ns, node_end_ns(each)}, gpu_ink(&node), 0);
        if (bar)
            describe_call(drawing, bar, &node, source, gpu_ink(&node), 0);
    }
}

static void draw_call(struct drawing *drawing, const struct call *call)
{
    if (never_returned(call))
        return; /* it is among the hang's loose ends */
    uint32_t source = (uint32_t)(call - drawing->trace->calls);
    enum ink ink = host_ink(drawing->study, call);
    struct bar *bar = put(drawing, drawing->layout.of_thread[call->thread],
                          (struct stretch){call->start_ns, return_ns(call)}, ink, waited_ns(call));
    if (bar) {
        describe_call(drawing, bar, call, source, ink, GUESSED_WAIT);
        bar->blocked_ns = waited_ns(call);
        note_wait(drawing, call);
    }
    if (!has_gpu_times(call))
        return;
    bar = put(drawing, drawing->layout.of_lane[call->lane],
              (struct stretch){call->gpu_start_ns, gpu_end_ns(call)}, gpu_ink(call), 0);
    if (bar)
        describe_call(drawing, bar, call, source, gpu_ink(call), GUESSED_GPU);
    if (has_own_nodes(drawing->trace, call) && drawing->layout.node_rows[call->lane])
        draw_nodes(drawing, call, source);
}

static void draw_loose_end(struct drawing *drawing, const struct loose_end *end)
{
    struct call call = *end->call;
    call.tags |= TAG_UNFINISHED;
    enum ink ink = end->on_gpu             ? gpu_ink(&call)
                   : never_returned(&call) ? INK_WAITING
                                           : host_ink(drawing->study, &call);
    const struct layout *layout = &drawing->layout;
    size_t track = end->on_gpu ? layout->of_lane[call.lane] : layout->of_thread[call.thread];
    struct bar *bar = put(drawing, track, end->stretch, ink, 0);
    if (bar)
        describe_call(drawing, bar, &call, end->source, ink, 0);
}

static void draw_range(struct drawing *drawing, uint32_t index, struct stretch stretch, bool on_gpu)
{
    const struct study *study = drawing->study;
    const struct range *range = &drawing->trace->ranges[index];
    size_t track = drawing->layout.of_range[index];
    struct bar *bar = put(drawing, on_gpu ? track + drawing->layout.first_gpu_range : track,
                          stretch, INK_RANGE, 0);
    if (!bar)
        return;
    struct look look = {.ink = INK_RANGE,
                        .estimated = on_gpu && study->gpu_estimated,
                        .filtered_out = study->selection->range && !study->selected_ranges[index]};
    bar->look = look_number(drawing, range->label, range->place, look);
    bar->source = index;
    bar->range = range->parent;
}

static void draw_ranges(struct drawing *drawing)
{
    const struct trace *trace = drawing->trace;
    struct range_work *on_gpu = range_work_of(drawing->study, 0);
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct range *range = &trace->ranges[i];
        if (range->start_ns != UNMEASURED)
            draw_range(
                drawing, i,
                (struct stretch){range->start_ns, range_end_ns(range, drawing->hang->until_ns)},
                false);
        if (on_gpu[i].is_timed)
            draw_range(drawing, i, (struct stretch){on_gpu[i].start_ns, on_gpu[i].end_ns}, true);
    }
    free(on_gpu);
}

static void draw_clock_reads(struct drawing *drawing)
{
    for (uint32_t i = 0; i < drawing->trace->read_count; i++) {
        const struct clock_read *read = &drawing->trace->reads[i];
        struct bar *bar = put(drawing, drawing->layout.clocks,
                              (struct stretch){read->start_ns, read->start_ns}, INK_CLOCK, 0);
        if (!bar)
            continue;
        bar->look = look_number(drawing, read->label, read->place, (struct look){.ink = INK_CLOCK});
        bar->source = i;
        bar->range = read->range;
    }
}

static uint32_t look_of_activity(struct drawing *drawing, const struct activity *activity)
{
    struct sketch *sketch = drawing->sketch;
    const uint32_t key[] = {activity->place, activity->cause};
    uint32_t number = catalog_number(&sketch->looks, key, sizeof key, sizeof(struct look));
    const char *cause = cause_words[activity->cause].key;
    const char *site = activity->place == NONE ? "" : site_of(drawing->trace, activity->place);
    *(struct look *)catalog_at(&sketch->looks, number) =
        (struct look){.ink = INK_ACTIVITY,
                      .name = text_number(sketch, cause ? cause : "unknown"),
                      .api = text_number(sketch, ""),
                      .site = text_number(sketch, site)};
    return number;
}

/* Those in a row that have one cause and line are one bar. */
static void draw_activities(struct drawing *drawing)
{
    const struct activities *activities = &drawing->study->activities;
    for (uint32_t i = 0; i < activities->count; i++) {
        const struct activity *first = &activities->list[i], *last = first;
        while (i + 1 < activities->count && last[1].from_ns == last->to_ns &&
               last[1].cause == first->cause && last[1].place == first->place)
            last = &activities->list[++i];
        struct bar *bar = put(drawing, drawing->layout.activities,
                              (struct stretch){first->from_ns, last->to_ns}, INK_ACTIVITY, 0);
        if (!bar)
            continue;
        bar->look = look_of_activity(drawing, first);
        bar->source = i;
        bar->range = NONE;
    }
}

/* Left blank, they would pass for idle time. */
static void draw_pauses(struct sketch *sketch, const struct spans *recorded)
{
    struct stretch extent = sketch->extent;
    int64_t least_ns =
        recorded->count > MOST_PAUSES ? (extent.to_ns - extent.from_ns) / MOST_PAUSES : 0;
    for (size_t i = 0; i + 1 < recorded->count; i++) {
        int64_t from_ns = recorded->list[i].to_ns;
        struct stretch pause = {from_ns, spans_start_after(recorded, from_ns)};
        if (pause.to_ns - from_ns <= least_ns || !stretches_touch(pause, extent))
            continue;
        sketch->pauses = make_room(sketch->pauses, sketch->pause_count, sizeof pause);
        sketch->pauses[sketch->pause_count++] = pause;
    }
}

void sketch_draw(struct sketch *sketch, const struct study *study, const struct hang *hang,
                 size_t bars)
{
    const struct trace *trace = study->trace;
    struct drawing drawing = {sketch, study, trace, hang,
                              .layout = layout_make(sketch, trace, hang)};
    drawing.pen = pen_start(sketch, study, bars);
    awaited_start(&drawing.awaited, trace);
    drawing.awaited.lane_tracks = drawing.layout.of_lane;
    /* These go first, while the pen still has bars to give. */
    for (size_t i = 0; i < hang->count; i++)
        draw_loose_end(&drawing, &hang->ends[i]);
    EACH_CALL(trace, call)
        draw_call(&drawing, call);
    draw_ranges(&drawing);
    draw_clock_reads(&drawing);
    draw_activities(&drawing);
    draw_pauses(sketch, &study->recorded);
    awaited_release(&drawing.awaited);
    pen_finish(&drawing.pen);
    layout_release(&drawing.layout);
}

void sketch_erase(struct sketch *sketch)
{
    for (size_t i = 0; i < sketch->track_count; i++) {
        free(sketch->tracks[i].name);
        free(sketch->tracks[i].bars);
        free(sketch->tracks[i].blocks);
    }
    free(sketch->tracks);
    free(sketch->waits);
    free(sketch->pauses);
    catalog_clear(&sketch->looks, NULL);
    catalog_clear(&sketch->texts, NULL);
    *sketch = (struct sketch){.title = sketch->title,
                              .process = sketch->process,
                              .extent = sketch->extent,
                              .steady = sketch->steady,
                              .shows_steps = sketch->shows_steps,
                              .steps_are_ranges = sketch->steps_are_ranges,
                              .typical = sketch->typical,
                              .steps = sketch->steps,
                              .step_count = sketch->step_count,
                              .notable_count = sketch->notable_count,
                              .cues = sketch->cues,
                              .moments = sketch->moments,
                              .cue_count = sketch->cue_count};
}
