/* Chooses a process of each side for its timeline, and each cause's moment in it. */
#include "analysis/diff/diff.h"

#include "analysis/diff/collect.h"
#include "analysis/sketch/tuning.h"
#include "analysis/trace/nodes.h"

/* The one whose steady state is the median; of two, the quicker. */
static int64_t median_run(struct side *side)
{
    size_t runs = side->ledger.runs;
    const double *steady_ns = ledger_total(&side->ledger, TOTAL_STEADY, MEASURE_TIME);
    struct keyed *order = allocate_array(runs, sizeof *order);
    for (uint32_t run = 0; run < runs; run++)
        order[run] = (struct keyed){.key = (int64_t)steady_ns[run], .index = run};
    order_sort(order, runs);
    int64_t median = order[(runs - 1) / 2].index;
    free(order);
    return median;
}

/* In the median run: that of `rank`, if there is one, or else the slowest. */
static const struct process *representative(struct side *side, int64_t rank)
{
    int64_t run = median_run(side);
    size_t chosen = SIZE_MAX;
    double chosen_ns = -1;
    for (size_t i = 0; i < side->traces.count; i++) {
        const struct process *process = &side->processes[i];
        if (process->run != run || !is_compared(side, process))
            continue;
        if (rank != UNMEASURED && process->rank_number == rank)
            return process;
        if (side->own_times_ns[i] > chosen_ns)
            chosen_ns = side->own_times_ns[chosen = i];
    }
    return &side->processes[chosen];
}

static bool is_in_entry(const void *wanted, const struct trace *trace, const struct call *call)
{
    const struct entry *entry = wanted;
    const struct label *label = label_at(trace, call->label);
    if (!did_run(call) ||
        (entry->spot && strcmp(entry->spot->label, site_of(trace, call->place)) != 0))
        return false;
    switch (entry->subject) {
    case SUBJECT_SITE:
        return true;
    case SUBJECT_WAIT:
        return strcmp(entry->identity, wait_name(trace, call)) == 0;
    case SUBJECT_NODE:
        for (uint32_t i = 0; is_opened(call) && i < graph_of(trace, call)->content_count; i++)
            if (!strcmp(entry->identity,
                        call_identity(label_at(trace, graph_of(trace, call)->contents[i].label))))
                return true;
        return false;
    default:
        return strcmp(entry->identity, call_identity(label)) == 0;
    }
}

static struct cue cue_for(const struct change *cause, enum side_id id)
{
    if (cause->subject == SUBJECT_TOTAL || cause->subject > SUBJECT_SITE)
        return (struct cue){.kind = CUE_STEADY, .about = cause};
    /* An added wait has a `moved_from` too, but the old run had nothing in its place. */
    bool was_elsewhere = id == OLD && cause->status == STATUS_MOVED;
    return (struct cue){.kind = cause->lead == MEASURE_EXEC ? CUE_WORK : CUE_MATCH,
                        .matches = is_in_entry,
                        .wanted = (was_elsewhere ? cause->moved_from : cause)->entries[id],
                        .about = cause};
}

static char *title_for(const struct side *side, const struct process *process)
{
    char *title = copy_text(input_name(process->path));
    if (side->ranks > 1 && process->rank)
        append_text(&title, ", rank %s", process->rank);
    if (side->ledger.runs > 1)
        append_text(&title, ", the median of %zu runs", side->ledger.runs);
    return title;
}

bool diff_draw_timelines(struct diff *diff, const struct change *const *causes, size_t count,
                         const struct room *room)
{
    const struct process *new = representative(&diff->sides[NEW], UNMEASURED);
    const struct process *chosen[SIDES] = {representative(&diff->sides[OLD], new->rank_number),
                                           new};
    for (enum side_id id = 0; id < SIDES; id++) {
        struct sketch *sketch =
            album_add(&diff->album, chosen[id], title_for(&diff->sides[id], chosen[id]));
        for (size_t i = 0; i < count && i < MOST_MOMENTS; i++)
            sketch_cue(sketch, cue_for(causes[i], id));
    }
    return album_draw(&diff->album, &diff->cache, &(struct selection){.has_fixed_warmup = true},
                      room);
}
