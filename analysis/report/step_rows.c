/* The table of steps. */
#include "analysis/report/profile.h"

#include "analysis/steps/steps.h"

#include <inttypes.h>

static const char *const stage_names[STAGE_COUNT] = {
    [STAGE_STEADY] = "steady",           [STAGE_WARMUP] = "warmup",
    [STAGE_COMPILE] = "compile",         [STAGE_CHECKPOINT] = "checkpoint",
    [STAGE_EPOCH_START] = "round_start",
};

static void add_row(struct profile *profile, const struct study *study, const struct step *step,
                    int64_t index, bool overlaps)
{
    int64_t from_ns = step_from_ns(step);
    struct step_row *row = map_add(&profile->steps, &index, sizeof index, sizeof *row);
    *row = (struct step_row){
        .label = format_text("%" PRId64 "%s", index, step->is_slow ? ", slow" : ""),
        .stage = stage_names[step->stage],
        .path = profile->steps_process->path,
        .index = index,
        .start_ns = from_ns,
        .time_ns = step->time_ns,
        .gpu_busy_ns = study->gpu_timed && !study->gpu_estimated && !overlaps
                           ? spans_within(&study->gpu_busy, from_ns, step->end_ns)
                           : UNMEASURED,
        .launches = step->launches,
        .is_slow = step->is_slow};
    if (step->stage != STAGE_STEADY)
        append_text(&row->label, ", %s", row->stage);
}

void step_rows_add(struct profile *profile, const struct process *process,
                   const struct study *study)
{
    if (profile->steps_process && profile->steps_process->rank_number <= process->rank_number)
        return;
    bool is_ragged = has_windows(study->windows) && windows_are_arbitrary(study->windows);
    struct steps steps;
    steps_find(&steps, &(struct step_source){study->trace, &study->recorded, is_ragged,
                                             is_ragged || study->is_cut});
    if (steps.count) {
        step_rows_release(&profile->steps);
        profile->steps_process = process;
    }
    for (uint32_t i = 0; i < steps.count; i++)
        if (is_in_window(study, step_from_ns(&steps.list[i])))
            add_row(profile, study, &steps.list[i], (int64_t)i + 1, steps.overlap);
    steps_release(&steps);
}

static void release_row(void *record)
{
    free(((struct step_row *)record)->label);
}

void step_rows_release(struct map *rows)
{
    map_clear(rows, release_row);
}
