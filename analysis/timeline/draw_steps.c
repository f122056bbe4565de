/* The steps of the main loop, and what came between them. */
#include "analysis/timeline/drawing.h"

#include "analysis/report/step_tables.h"

#include <inttypes.h>

/* Of more steps than these, typical neighbours share a slice. */
#define MOST_STEP_SLICES 10000

/* Frees `name`. */
static void draw_slice(struct drawing *drawing, char *name, const struct step *first,
                       const struct step *last)
{
    const struct study *study = drawing->study;
    bool is_step = !is_interlude(first);
    int64_t launches = 0;
    for (const struct step *step = first; step <= last; step++)
        launches += step->launches;
    const struct fact facts[] = {
        {"step", .number = is_step ? step_index(study, first) : UNMEASURED},
        {"steps", .number = last > first ? last - first + 1 : UNMEASURED},
        {"stage", .text = stage_names[first->stage]},
        {"launches", .number = launches},
        {"lost_ns", .number = first->is_slow ? first->excess_ns : UNMEASURED},
        {"ahead_ns", .number = step_from_ns(first) - first->start_ns},
        {"thread",
         .number = study->steps.overlap ? tid_of(study->trace, first->thread) : UNMEASURED},
    };
    struct slice_event slice = {.name = name,
                                .category = is_step ? "step" : "interlude",
                                .start_ns = step_from_ns(first),
                                .end_ns = last->end_ns};
    /* Otherwise they would stretch the picture of a range over the whole run. */
    if (!study->selection->range || spans_within(&study->window, slice.start_ns, slice.end_ns)) {
        place_slice(drawing, (struct track_key){.role = TRACK_STEPS}, &slice);
        print_slice(drawing, slice, facts, COUNT_OF(facts));
    }
    free(name);
}

/* Draws those from `next` on that begin before that time, and gives the one after them. */
static uint32_t draw_interludes(struct drawing *drawing, uint32_t next, int64_t before_ns)
{
    const struct steps *steps = &drawing->study->steps;
    for (; next < steps->interlude_count && steps->interludes[next].start_ns < before_ns; next++) {
        const struct step *interlude = &steps->interludes[next];
        if (interlude->start_ns >= drawing->from_ns)
            draw_slice(drawing, copy_text(stage_names[interlude->stage]), interlude, interlude);
    }
    return next;
}

static char *name_steps(const struct study *study, const struct step *first,
                        const struct step *last)
{
    if (last > first)
        return format_text("steps %" PRId64 " to %" PRId64, step_index(study, first),
                           step_index(study, last));
    return format_text("step %" PRId64 "%s%s%s", step_index(study, first),
                       first->is_slow ? ", slow" : "", first->stage ? ", " : "",
                       first->stage ? stage_names[first->stage] : "");
}

void draw_steps(struct drawing *drawing)
{
    const struct study *study = drawing->study;
    const struct steps *steps = &study->steps;
    int64_t most_together = steps->overlap ? 1 : (study->pace.count - 1) / MOST_STEP_SLICES + 1;
    uint32_t interlude = 0;
    for (uint32_t i = study->first_step; i < study->end_step; i++) {
        const struct step *first = &steps->list[i];
        interlude = draw_interludes(drawing, interlude, first->start_ns);
        int64_t until_ns =
            interlude < steps->interlude_count ? steps->interludes[interlude].start_ns : INT64_MAX;
        while (is_typical(first) && i + 1 < study->end_step &&
               &steps->list[i + 1] - first < most_together && is_typical(&steps->list[i + 1]) &&
               steps->list[i + 1].start_ns < until_ns)
            i++;
        draw_slice(drawing, name_steps(study, first, &steps->list[i]), first, &steps->list[i]);
    }
    draw_interludes(drawing, interlude, drawing->to_ns);
}
