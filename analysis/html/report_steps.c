#include "analysis/html/report_steps.h"

#include "analysis/html/sketches.h"
#include "analysis/render/report_rows.h"

static void write_row(struct json *json, const struct step_row *row)
{
    json_text(json, "stage", row->stage);
    json_number(json, "gpu_busy_ns", row->gpu_busy_ns);
    json_number(json, "launches", row->launches);
}

static void write_step(struct json *json, const char *key, const struct plotted_step *step)
{
    json_open(json, key, '{');
    html_step_place(json, &step->place);
    write_row(json, step->row);
    json_flag(json, "slow", step->row->is_slow);
    json_open(json, "parts_ns", '[');
    for (size_t i = 0; i < PART_COUNT && step->row->parts_ns[0] != UNMEASURED; i++)
        json_number(json, NULL, step->row->parts_ns[host_parts[i].id]);
    json_close(json, ']');
    json_close(json, '}');
}

static void write_bar(struct json *json, const struct step_bar *bar)
{
    json_open(json, NULL, '{');
    write_step(json, "step", &bar->step);
    json_number(json, "first", bar->first_index);
    json_number(json, "count", bar->count);
    json_number(json, "slow_count", bar->slow_count);
    json_number(json, "median_ns", bar->median_ns);
    const struct step_row *row = bar->interlude;
    if (row) {
        json_open(json, "interlude", '{');
        json_number(json, "after", row->index);
        json_number(json, "count", bar->interlude_count);
        html_stretch(json, "time", (struct stretch){row->start_ns, row->start_ns + row->time_ns});
        write_row(json, row);
        json_close(json, '}');
    }
    json_close(json, '}');
}

void html_steps(struct json *json, const struct profile *profile)
{
    static const char *const yardstick_keys[YARDSTICK_COUNT] = {
        [YARDSTICK_TYPICAL] = "typical", [YARDSTICK_FIRST] = "first", [YARDSTICK_LAST] = "last"};
    const struct step_plot *plot = &profile->plot;
    if (!plot->bar_count)
        return;
    json_open(json, "steps", '{');
    payload_owned(json, "figures", steps_figures(profile));
    payload_owned(json, "details", steps_details(profile));
    payload_owned(json, "phases", phases_text(profile));
    json_number(json, "median_ns", profile->model.pace.median_ns);
    for (size_t i = 0; i < profile->album.count; i++)
        if (profile->album.sketches[i].process == profile->steps.process)
            json_number(json, "timeline", (int64_t)i);
    json_open(json, "parts", '[');
    for (size_t i = 0; i < PART_COUNT; i++) {
        json_open(json, NULL, '{');
        json_text(json, "key", host_parts[i].key);
        json_text(json, "words", host_parts[i].words);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "bars", '[');
    for (size_t i = 0; i < plot->bar_count; i++)
        write_bar(json, &plot->bars[i]);
    json_close(json, ']');
    for (enum yardstick each = 0; each < YARDSTICK_COUNT; each++)
        write_step(json, yardstick_keys[each], &plot->yardsticks[each]);
    json_close(json, '}');
}
