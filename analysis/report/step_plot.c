#include "analysis/report/step_plot.h"

#include "analysis/sketch/tuning.h"

/* Which of two steps has more need to be seen. */
static int64_t urgency_of(const struct step *step)
{
    return step->is_slow ? 2 : step->stage == STAGE_WARMUP;
}

/* Gives the step that stands for them. */
static const struct step *sum_up(struct step_bar *bar, const struct step *steps,
                                 struct keyed *order)
{
    const struct step *urgent = NULL;
    for (uint32_t i = 0; i < bar->count; i++) {
        order[i] = (struct keyed){.key = steps[i].time_ns, .index = i};
        bar->slow_count += steps[i].is_slow;
    }
    order_sort(order, (size_t)bar->count);
    for (int64_t i = 0; i < bar->count; i++)
        if (urgency_of(&steps[order[i].index]) >= (urgent ? urgency_of(urgent) : 1))
            urgent = &steps[order[i].index];
    const struct step *median = &steps[order[(bar->count - 1) / 2].index];
    bar->median_ns = median->time_ns;
    return urgent ? urgent : median;
}

static void add_interludes(struct step_plot *plot, const struct step_tables *tables)
{
    const struct step_bar *first = plot->bars;
    for (const struct step_row *row = map_first(&tables->interludes); row; row = map_next(row)) {
        struct step_bar *bar = &plot->bars[up_to((row->index - first->first_index) / first->count,
                                                 (int64_t)plot->bar_count - 1)];
        if (!bar->interlude_count++ || row->time_ns > bar->interlude->time_ns)
            bar->interlude = row;
    }
}

static struct plotted_step plotted(const struct study *study, const struct step_row *const *rows,
                                   const struct step *step)
{
    return (struct plotted_step){rows[step_index(study, step) - study->pace.first_index],
                                 step_place_of(study, step)};
}

void step_plot_make(struct step_plot *plot, const struct step_tables *tables,
                    const struct study *study)
{
    step_plot_release(plot);
    int64_t count = (int64_t)map_count(&tables->steps);
    if (!count)
        return;
    const struct step_row **rows = allocate_array((size_t)count, sizeof(struct step_row *));
    for (const struct step_row *row = map_first(&tables->steps); row; row = map_next(row))
        rows[row->index - study->pace.first_index] = row;

    const struct step *steps = &study->steps.list[study->first_step];
    int64_t each = (count - 1) / MOST_STEP_BARS + 1;
    struct keyed *order = allocate_array((size_t)each, sizeof *order);
    plot->bars = allocate_array(MOST_STEP_BARS, sizeof *plot->bars);
    for (int64_t at = 0; at < count; at += each) {
        struct step_bar *bar = &plot->bars[plot->bar_count++];
        bar->first_index = study->pace.first_index + at;
        bar->count = least(each, count - at);
        bar->step = plotted(study, rows, sum_up(bar, steps + at, order));
    }
    add_interludes(plot, tables);
    plot->yardsticks[YARDSTICK_TYPICAL] = plotted(study, rows, typical_step(study));
    plot->yardsticks[YARDSTICK_FIRST] =
        plotted(study, rows, &steps[least(study->pace.warmup, count - 1)]);
    plot->yardsticks[YARDSTICK_LAST] = plotted(study, rows, &steps[count - 1]);
    free(order);
    free(rows);
}

void step_plot_release(struct step_plot *plot)
{
    free(plot->bars);
    *plot = (struct step_plot){0};
}
