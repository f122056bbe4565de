#include "analysis/timeline/drawing.h"

void place_slice(struct drawing *drawing, struct track_key key, struct slice_event *slice)
{
    slice->track = tracks_place(&drawing->tracks, key, slice->start_ns, slice->end_ns);
}

void print_slice(const struct drawing *drawing, struct slice_event slice, const struct fact *facts,
                 size_t fact_count)
{
    slice.facts = facts;
    slice.fact_count = fact_count;
    if (drawing->json)
        chrome_json_slice(drawing->json, &slice);
}

bool is_selected_thread(const struct drawing *drawing, int64_t tid)
{
    return !map_count(&drawing->step_tids) || map_find(&drawing->step_tids, &tid, sizeof tid);
}

bool is_selected_at(const struct drawing *drawing, int64_t tid, int64_t start_ns, uint32_t range)
{
    const struct study *study = drawing->study;
    return start_ns >= drawing->from_ns && start_ns < drawing->to_ns &&
           is_selected_thread(drawing, tid) &&
           (!study->selection->range || (range != NONE && study->selected_ranges[range]));
}

bool has_gpu_slice(const struct drawing *drawing, const struct call *call)
{
    if (!has_gpu_times(call))
        return false;
    return (call->marks & SELECTED) ||
           spans_within(&drawing->study->window, call->gpu_start_ns, gpu_end_ns(call)) > 0;
}

static void draw_phase(struct drawing *drawing, const char *name, int64_t from_ns, int64_t to_ns)
{
    /* Perfetto shows nothing of a process but its name, and --from needs this. */
    const struct fact offset = {"offset_ns", .number = drawing->offset_ns};
    struct slice_event slice = {.name = name,
                                .category = "phase",
                                .start_ns = most(from_ns, drawing->from_ns),
                                .end_ns = least(to_ns, drawing->to_ns)};
    if (slice.end_ns <= slice.start_ns)
        return;
    if (slice.end_ns - slice.start_ns < to_ns - from_ns)
        slice.tags = TAG_CLIPPED;
    place_slice(drawing, (struct track_key){.role = TRACK_PHASES}, &slice);
    print_slice(drawing, slice, &offset, 1);
}

static void draw_phases(struct drawing *drawing)
{
    static const char *const names[] = {"before CUDA", "warm-up", "steady state", "after the GPU"};
    const struct spans *recorded = &drawing->study->recorded;
    const struct phases *phases = &drawing->study->phases;
    const int64_t ends_ns[] = {least(phases->first_call_ns, phases->steady_from_ns),
                               phases->steady_from_ns, phases->steady_to_ns, phases->end_ns};
    size_t phase = 0;
    for (int64_t from_ns = 0, to_ns; from_ns < phases->end_ns; from_ns = to_ns) {
        while (ends_ns[phase] <= from_ns)
            phase++;
        to_ns = least(spans_end_at(recorded, from_ns), ends_ns[phase]);
        bool is_recorded = to_ns > from_ns;
        if (!is_recorded)
            to_ns = least(spans_start_after(recorded, from_ns), phases->end_ns);
        draw_phase(drawing, is_recorded ? names[phase] : "not recorded", from_ns, to_ns);
    }
}

static void draw_all(struct drawing *drawing)
{
    /* They would stretch the picture of a range over the whole run. */
    if (!drawing->study->selection->range)
        draw_phases(drawing);
    draw_steps(drawing);
    draw_ranges(drawing);
    draw_calls(drawing);
    draw_spells(drawing);
}

static int64_t add_level(void *json, const char *name)
{
    return chrome_json_track(json, name);
}

/* Meanwhile other threads may be taking steps of their own. */
static struct map tids_of_steps(const struct study *study)
{
    struct map tids = {0};
    if (!study->steps.overlap || !study->selection->first_step)
        return tids;
    for (uint32_t i = study->first_step; i < study->end_step; i++) {
        int64_t tid = tid_of(study->trace, study->steps.list[i].thread);
        map_obtain(&tids, &tid, sizeof tid, sizeof(bool));
    }
    return tids;
}

bool draw_trace(struct chrome_json *json, const struct study *study, int64_t pid)
{
    struct drawing drawing = {.study = study,
                              .trace = study->trace,
                              .offset_ns = json->seat->offset_ns,
                              .from_ns = study->from_ns,
                              .to_ns = study->to_ns,
                              .step_tids = tids_of_steps(study)};
    /* Viewers order tracks by their numbers, which depend on how many levels each needs. Drawing
     * twice finds that out with no slice kept in memory. */
    draw_all(&drawing);
    struct thread_names threads = thread_names_find(study->trace, pid);
    tracks_number(&drawing.tracks, &threads, add_level, json);
    thread_names_release(&threads);
    drawing.json = json;
    draw_all(&drawing);
    tracks_release(&drawing.tracks);
    map_clear(&drawing.step_tids, NULL);
    return drawing.any_selected;
}
