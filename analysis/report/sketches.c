#include "analysis/report/sketches.h"

#include "analysis/sketch/tuning.h"

static void note_start(struct profile *profile, const struct process *process, int64_t start_ns)
{
    const struct process **owner =
        map_obtain(&profile->first_readings, &start_ns, sizeof start_ns, sizeof(struct process *));
    *owner = *owner ? *owner : process;
}

void sketches_note(struct profile *profile, const struct process *process, struct study *study)
{
    /* The model keeps when each stopwatch and range first began, but not in which trace. */
    const struct model *model = &profile->model;
    for (const struct timer *each = map_first(&model->timers); each; each = map_next(each))
        note_start(profile, process, each->first_ns);
    for (const struct range_total *each = map_first(&model->ranges); each; each = map_next(each))
        note_start(profile, process, each->first_ns);
    if (profile->steps.process == process)
        step_plot_make(&profile->plot, &profile->steps, study);
    trace_cache_offer(&profile->cache, process, study, profile->job.alone);
}

/* NULL if it is about a side process. */
static const struct member *member_for(const struct profile *profile, const struct finding *finding)
{
    const struct process *const *owner =
        map_find(&profile->first_readings, &finding->start_ns, sizeof finding->start_ns);
    const struct member *first = map_first(&profile->job.members);
    for (const struct member *each = first; each; each = map_next(each))
        if (finding->path ? each->process->path == finding->path
            : owner       ? each->process == *owner
                          : each->process->works)
            return each;
    return finding->path || owner ? NULL : first;
}

static struct cue cue_for(const struct finding *finding)
{
    bool is_warmup = strcmp(finding->kind, "warmup") == 0;
    bool is_step =
        strcmp(finding->kind, "slow_step") == 0 || strcmp(finding->kind, "creeping_step") == 0;
    struct cue cue = {
        .start_ns = finding->start_ns, .length_ns = finding->length_ns, .about = finding};
    /* Readings that start-up spoiled are too unlike each other for their mean to mark one. */
    if (finding->start_ns == UNMEASURED || (is_warmup && !finding->path && finding->count > 1))
        cue.kind = is_warmup ? CUE_WARMUP : CUE_STEADY;
    else if (finding->length_ns == UNMEASURED)
        cue.kind = CUE_CALL;
    else if (is_step)
        cue.kind = CUE_STEP;
    else
        cue.kind = finding->path || is_warmup ? CUE_STRETCH : CUE_READING;
    return cue;
}

/* NULL if it has none, and the album has `most` already. */
static struct sketch *sketch_for(struct profile *profile, const struct process *process,
                                 const char *label, size_t most)
{
    struct album *album = &profile->album;
    for (size_t i = 0; i < album->count; i++)
        if (album->sketches[i].process == process)
            return &album->sketches[i];
    if (album->count >= most)
        return NULL;
    struct sketch *sketch =
        album_add(album, process, format_text("%s: %s", label, input_name(process->path)));
    sketch->shows_steps = true;
    return sketch;
}

/* The yardsticks, then the slow steps from the worst down, then the first bar, which is usually
 * warm-up. */
static void offer_steps(struct sketch *sketch, const struct step_plot *plot)
{
    for (enum yardstick each = 0; each < YARDSTICK_COUNT; each++)
        sketch_offer_step(sketch, plot->yardsticks[each].place, true);
    struct keyed *order = allocate_array(plot->bar_count, sizeof *order);
    for (uint32_t i = 0; i < plot->bar_count; i++)
        order[i] = (struct keyed){.key = -plot->bars[i].step.row->time_ns, .index = i};
    order_sort(order, plot->bar_count);
    for (size_t i = 0; i < plot->bar_count; i++)
        if (plot->bars[order[i].index].slow_count)
            sketch_offer_step(sketch, plot->bars[order[i].index].step.place, true);
    free(order);
    sketch_offer_step(sketch, plot->bars->step.place, true);
    for (size_t i = 0; i < plot->bar_count; i++)
        sketch_offer_step(sketch, plot->bars[i].step.place, false);
}

/* With --per, even a process that gave the GPU no work can have the steps. */
static void add_plotted(struct profile *profile)
{
    const struct member *member = map_first(&profile->job.members);
    while (member && member->process != profile->steps.process)
        member = map_next(member);
    const char *label = member ? member->label : "side process";
    offer_steps(sketch_for(profile, profile->steps.process, label, SIZE_MAX), &profile->plot);
}

bool sketches_draw(struct profile *profile, size_t findings, const struct room *room)
{
    const struct finding *finding = map_first(&profile->findings.list);
    for (size_t i = 0; finding && i < findings && i < MOST_MOMENTS;
         i++, finding = map_next(finding)) {
        const struct member *member = member_for(profile, finding);
        struct sketch *sketch =
            member ? sketch_for(profile, member->process, member->label, MOST_SKETCHES) : NULL;
        if (sketch)
            sketch_cue(sketch, cue_for(finding));
    }
    if (profile->plot.bar_count)
        add_plotted(profile);
    for (const struct member *each = map_first(&profile->job.members); each; each = map_next(each))
        if (each->process->works || !profile->job.workers)
            sketch_for(profile, each->process, each->label, USUAL_SKETCHES);
    return album_draw(&profile->album, &profile->cache, &profile->selection, room);
}
