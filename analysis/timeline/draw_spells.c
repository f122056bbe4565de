/* What each thread was seen doing between calls. */
#include "analysis/timeline/drawing.h"

/* What the GPU was waiting for, if it was that spell's thread. */
static enum cause cause_in(const struct study *study, const struct spell *spell)
{
    EACH_ACTIVITY(study, activity, spell->start_ns, spell->end_ns)
        if (activity->spell == spell)
            return activity->cause;
    return CAUSE_UNKNOWN;
}

static void draw_spell(struct drawing *drawing, const struct spell *spell)
{
    static const char *const states[] = {TRACE_HOST_STATES(TRACE_TEXT)};
    const struct trace *trace = drawing->trace;
    const char *cause = cause_words[cause_in(drawing->study, spell)].key;
    const struct fact facts[] = {
        {"state", .text = states[spell->state]},
        {"cause", .text = cause ? cause : ""},
        {"site", .text = spell->place == NONE ? "" : site_of(trace, spell->place)},
        {"function",
         .text = spell->python == NONE ? "" : frame_at(&trace->stacks, spell->python)->name},
        {"holder", .number = spell->holder_tid},
    };
    struct slice_event slice = {.name = cause ? cause : states[spell->state],
                                .category = "host",
                                .start_ns = most(spell->start_ns, drawing->from_ns),
                                .end_ns = least(spell->end_ns, drawing->to_ns)};
    if (slice.end_ns <= slice.start_ns || !is_selected_thread(drawing, spell->tid) ||
        !spans_within(&drawing->study->window, slice.start_ns, slice.end_ns))
        return;
    if (slice.end_ns - slice.start_ns < spell->end_ns - spell->start_ns)
        slice.tags = TAG_CLIPPED;
    place_slice(drawing, (struct track_key){TRACK_THREAD_SPELLS, .owner = spell->tid}, &slice);
    print_slice(drawing, slice, facts, COUNT_OF(facts));
}

void draw_spells(struct drawing *drawing)
{
    const struct stacks *stacks = &drawing->trace->stacks;
    for (uint32_t i = 0; i < stacks->spell_count; i++)
        draw_spell(drawing, &stacks->spells[i]);
}
