#include "analysis/report/burst_table.h"

#include "analysis/support/quantile.h"
#include "analysis/support/utc.h"

#include <inttypes.h>

/* The caller frees it. */
static char *start_of(const struct study *study, const struct burst *burst)
{
    struct figure date = utc_date(unix_time_ns(study->windows, burst->from_ns));
    bool has_date = needs_dates(study);
    return format_text("%s%s%s", has_date ? date.text : "", has_date ? " " : "",
                       moment_text(study, burst->from_ns).text);
}

/* Of its steps if it has any. At its edges the GPU does work that has no row. */
static int64_t gpu_busy_per_mille(const struct study *study, const struct burst *burst)
{
    int64_t from_ns = burst->count ? step_from_ns(burst->first) : burst->from_ns;
    int64_t to_ns = burst->count ? burst->first[burst->count - 1].end_ns : burst->to_ns;
    if (!study->gpu_timed || to_ns <= from_ns)
        return UNMEASURED;
    int64_t gpu_ns[GPU_PART_COUNT];
    devices_measure(study, &(struct spans){&(struct span){to_ns, to_ns - from_ns}, 1}, gpu_ns);
    return per_mille_of(gpu_ns[GPU_WORK], to_ns - from_ns);
}

static void add_row(struct burst_table *table, const struct process *process,
                    const struct study *study, const struct burst *burst)
{
    const struct pace *pace = &burst->pace;
    int64_t launches = 0;
    for (size_t i = 0; i < burst->count; i++)
        launches += burst->first[i].launches;
    char *start = start_of(study, burst);
    struct burst_row *row = map_add(&table->rows, &burst->index, sizeof burst->index, sizeof *row);
    *row = (struct burst_row){.label = format_text("%" PRId64 ", %s", burst->index, start),
                              .job = process->job,
                              .host = process->host,
                              .path = process->path,
                              .index = burst->index,
                              .rank = process->rank_number,
                              .start_ns = burst->from_ns,
                              .unix_ns = unix_time_ns(study->windows, burst->from_ns),
                              .time_ns = burst->to_ns - burst->from_ns,
                              .steps = pace->count,
                              .slow_steps = pace->slow,
                              .first_step = pace->count ? pace->first_index : UNMEASURED,
                              .median_ns = pace->count ? pace->median_ns : UNMEASURED,
                              .p95_ns = pace->count ? pace->p95_ns : UNMEASURED,
                              .launches = pace->count ? launches / pace->count : UNMEASURED,
                              .gpu_busy_per_mille = gpu_busy_per_mille(study, burst),
                              .is_estimated = study->gpu_estimated};
    free(start);
}

/* One that has only warm-up would flatten the others. */
static void draw_chart(struct burst_table *table, const struct bursts *bursts)
{
    size_t count = bursts->count;
    size_t columns = table->chart_columns = count < CHART_COLUMNS ? count : CHART_COLUMNS;
    int64_t *medians_ns = allocate_array(count, sizeof *medians_ns);
    for (size_t column = 0; column < columns; column++) {
        size_t timed = 0;
        for (size_t i = column * count / columns; i < (column + 1) * count / columns; i++) {
            const struct pace *pace = &bursts->list[i].pace;
            if (pace->count == pace->warmup)
                continue;
            medians_ns[timed++] = pace->median_ns;
            table->least_ns = least(table->most_ns ? table->least_ns : INT64_MAX, pace->median_ns);
            table->most_ns = most(table->most_ns, pace->median_ns);
        }
        table->chart_ns[column] = timed ? rank_median((struct ranked){medians_ns, NULL, timed}) : 0;
    }
    free(medians_ns);
}

void burst_table_fill(struct burst_table *table, const struct process *process,
                      const struct study *study, const struct bursts *bursts)
{
    if (!bursts->count)
        return;
    for (size_t i = 0; i < bursts->count; i++)
        add_row(table, process, study, &bursts->list[i]);
    table->are_stretches = bursts->are_stretches;
    table->from = start_of(study, bursts->list);
    table->to = start_of(study, &bursts->list[bursts->count - 1]);
    table->zone = process->origin_ns == UNMEASURED ? "" : " UTC";
    draw_chart(table, bursts);
}

static void release_row(void *record)
{
    free(((struct burst_row *)record)->label);
}

void burst_table_release(struct burst_table *table)
{
    map_clear(&table->rows, release_row);
    free(table->from);
    free(table->to);
    *table = (struct burst_table){0};
}
