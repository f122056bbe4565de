/* What the page of a report says. */
#include "analysis/html/html.h"

#include "analysis/html/document.h"
#include "analysis/html/report_flame.h"
#include "analysis/html/report_steps.h"
#include "analysis/html/report_tables.h"
#include "analysis/html/room.h"
#include "analysis/html/sketches.h"
#include "analysis/render/figures.h"
#include "analysis/render/report_rows.h"
#include "analysis/report/sketches.h"

#include <ctype.h>

struct report_page {
    const struct profile *profile;
    const struct view *view;
};

bool html_draw_timelines(struct profile *profile, const struct view *view)
{
    size_t findings = view->limit ? view->limit : USUAL_FINDINGS;
    return sketches_draw(profile, view_shows(view, SHEET_FINDINGS) ? findings : 0, &html_room);
}

static void write_strip(struct json *json, const struct profile *profile, const char *side,
                        const char *label, bool steady)
{
    bool guessed = profile->model.wall.gpu_estimated && strcmp(side, "gpu") == 0;
    json_open(json, NULL, '{');
    json_text(json, "label", label);
    json_open(json, "parts", '[');
    for (const struct slice *each = map_first(&profile->slices); each; each = map_next(each)) {
        int64_t time_ns = steady ? each->steady_ns : each->time_ns;
        if (strcmp(each->side, side) != 0 || time_ns == UNMEASURED)
            continue;
        json_open(json, NULL, '{');
        json_text(json, "key", each->part);
        payload_owned(json, "words",
                      format_text("%s%s", strcmp(side, "gpu") == 0 ? "GPU: " : "", each->words));
        struct figure time;
        snprintf(time.text, sizeof time.text, "%.*s%.20s", guessed, &marks[MARK_ESTIMATED].sign,
                 units_time(time_ns).text);
        html_figure(json, "time", time, (double)time_ns);
        json_text(json, "share",
                  units_per_mille(steady ? each->steady_per_mille : each->per_mille).text);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_split(struct json *json, const struct profile *profile)
{
    const struct wall *wall = &profile->model.wall;
    json_open(json, "splits", '[');
    for (int steady = 0; steady <= 1; steady++) {
        json_open(json, NULL, '{');
        const char *title = steady ? "after warm-up" : split_title(profile);
        payload_owned(
            json, "title",
            format_text("%c%s: %s", toupper(*title), title + 1,
                        units_time((steady ? &wall->steady : &wall->whole)->wall_ns).text));
        json_open(json, "strips", '[');
        write_strip(json, profile, "host", "Host", steady);
        write_strip(json, profile, "gpu", "GPU", steady);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "split_notes", '[');
    list_split_notes(profile, html_fact, json);
    json_close(json, ']');
}

static void write_findings(struct json *json, const void *context, size_t rows)
{
    const struct profile *profile = context;
    html_open_listing(json, "findings", rows, map_count(&profile->findings.list));
    const struct finding *finding = map_first(&profile->findings.list);
    for (size_t i = 0; i < rows; i++, finding = map_next(finding)) {
        json_open(json, NULL, '{');
        payload_owned(json, "title",
                      format_text("%s, %s%s", finding->kind, units_time(finding->time_ns).text,
                                  finding->saving_ns == 0 ? " (nothing to save)" : ""));
        char *where = finding_whereabouts(finding);
        payload_text(json, "where", where + strspn(where, ", "));
        free(where);
        payload_text(json, "message", finding->message);
        payload_text(json, "remedy", finding->remedy);
        html_moments(json, &profile->album, finding);
        json_close(json, '}');
    }
    html_close_listing(json);
}

/* A first launch is no guide to overhead, but is better than nothing. NULL if it has no times. */
static const struct launches *launches_to_plot(const struct kernel *kernel)
{
    const struct launches *launches = kernel->steady.count ? &kernel->steady : &kernel->first;
    return launches->exec_ns.median != UNMEASURED && launches->overhead_ns.median != UNMEASURED
               ? launches
               : NULL;
}

static size_t count_dots(const struct map *kernels)
{
    size_t count = 0;
    for (const struct kernel *each = map_first(kernels); each; each = map_next(each))
        count += launches_to_plot(each) != NULL;
    return count;
}

static void write_dots(struct json *json, const void *kernels, size_t rows)
{
    html_open_listing(json, "dots", rows, count_dots(kernels));
    for (const struct kernel *each = map_first(kernels); each && rows; each = map_next(each)) {
        const struct launches *launches = launches_to_plot(each);
        if (!launches)
            continue;
        rows--;
        json_open(json, NULL, '{');
        payload_text(json, "name", record_label(&sheets[SHEET_KERNELS], each));
        json_flag(json, "only_first", launches == &each->first);
        html_point(json, "new", launches->overhead_ns.median, launches->exec_ns.median,
                   units_count(launches->count), (double)launches->count);
        json_close(json, '}');
    }
    html_close_listing(json);
}

/* Whoever is sent the page did not see the command that made it. */
static void write_filters(struct json *json, const struct selection *selection)
{
    char *text = copy_text("");
    if (selection->from_ns)
        append_text(&text, ", from %s", units_time(selection->from_ns).text);
    if (selection->to_ns)
        append_text(&text, ", up to %s", units_time(selection->to_ns).text);
    if (selection->skip_warmup)
        append_text(&text, ", after warm-up");
    if (selection->first_step)
        append_text(&text, ", of step %s", units_count(selection->first_step).text);
    if (selection->last_step > selection->first_step)
        append_text(&text, " to step %s", units_count(selection->last_step).text);
    if (selection->range)
        append_text(&text, ", in the range `%s`", selection->range);
    if (selection->name)
        append_text(&text, ", with `%s` in their name", selection->name);
    if (*text)
        payload_owned(json, "filters", format_text("Only calls%s.", text + 1));
    free(text);
}

static void write_members(struct json *json, const void *context)
{
    const struct profile *profile = ((const struct report_page *)context)->profile;
    const struct view *view = ((const struct report_page *)context)->view;
    json_text(json, "kind", "report");
    payload_text(json, "subject",
                 profile->processes->command ? profile->processes->command
                                             : input_name(profile->processes->path));
    write_filters(json, &profile->selection);
    if (!view->only)
        html_verdict(json, profile->verdict.kind, profile->verdict.message);
    html_warnings(json, &profile->warnings, profile->process_count > 1);
    if (view_shows(view, SHEET_STEPS))
        html_steps(json, profile);
    if (view_shows(view, SHEET_SPLIT))
        write_split(json, profile);
    if (view_shows(view, SHEET_FINDINGS)) {
        payload_list(json,
                     (struct list){write_findings, profile, map_count(&profile->findings.list),
                                   view->limit, USUAL_FINDINGS, FINDINGS_BYTES});
        json_text(json, "no_findings", "None.");
        json_number(json, "processes", (int64_t)(profile->job.workers));
    }
    if (profile->for_timelines)
        html_timelines(json, &profile->album);
    html_flame(json, &profile->model.flame);
    const struct map *kernels = &profile->model.kernels;
    if (view_shows(view, SHEET_KERNELS))
        payload_list(json, (struct list){write_dots, kernels, count_dots(kernels), view->limit,
                                         USUAL_DOTS, PLOT_BYTES});
    html_report_tables(json, profile, view);
    json_open(json, "facts", '[');
    list_facts(profile, html_fact, json);
    json_close(json, ']');
}

static void write_text(const void *context, FILE *out)
{
    const struct report_page *page = context;
    render_text(page->profile, page->view, out);
}

void render_html(const struct profile *profile, const struct view *view, FILE *out)
{
    document_write(
        &(struct document){write_members, write_text, &(struct report_page){profile, view}}, out);
}
