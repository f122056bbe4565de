/* What the page of a diff says. */
#include "analysis/html/html.h"

#include "analysis/diff/numbers.h"
#include "analysis/html/diff_tables.h"
#include "analysis/html/document.h"
#include "analysis/html/room.h"
#include "analysis/html/sketches.h"
#include "analysis/render/diff_rows.h"

struct diff_page {
    const struct diff *diff;
    size_t limit;
    struct listing causes;
};

static struct listing list_causes(const struct diff *diff, size_t limit)
{
    return listing_of(diff, SECTION_CAUSES, limit ? limit : USUAL_FINDINGS, true);
}

bool html_draw_diff_timelines(struct diff *diff, size_t limit)
{
    struct listing causes = list_causes(diff_for_people(diff), limit);
    bool drawn = diff_draw_timelines(diff, causes.list, causes.count, &html_room);
    free(causes.list);
    return drawn;
}

static void write_gates(struct json *json, const void *gates, size_t rows)
{
    html_open_listing(json, "gates", rows, map_count(gates));
    const struct gate *gate = map_first(gates);
    for (size_t i = 0; i < rows; i++, gate = map_next(gate)) {
        json_open(json, NULL, '{');
        json_text(json, "kind", gate_keys[gate->result]);
        payload_text(json, "message", gate->message);
        json_close(json, '}');
    }
    html_close_listing(json);
}

/* A strip for each side. */
static void write_split(struct json *json, const struct diff *diff, const char *title,
                        const enum total *parts, size_t count)
{
    json_open(json, NULL, '{');
    payload_text(json, "title", title);
    json_open(json, "strips", '[');
    for (enum side_id side = 0; side < SIDES; side++) {
        json_open(json, NULL, '{');
        json_text(json, "label", side_titles[side]);
        json_open(json, "parts", '[');
        for (const enum total *part = parts; part < parts + count; part++) {
            double time_ns = value_on(total_of(diff, *part), side);
            if (isnan(time_ns))
                continue;
            json_open(json, NULL, '{');
            json_text(json, "key", totals[*part].key);
            json_text(json, "words", totals[*part].words + strspn(totals[*part].words, " "));
            html_figure(json, "time", number_in(UNIT_NS, time_ns), time_ns);
            json_close(json, '}');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_splits(struct json *json, const struct diff *diff)
{
    static const enum total whole[] = {TOTAL_WARMUP, TOTAL_STEADY},
                            host[] = {TOTAL_HOST,      TOTAL_LAUNCH,     TOTAL_WAITING,
                                      TOTAL_TRANSFERS, TOTAL_ALLOCATION, TOTAL_PROFILER},
                            gpu[] = {TOTAL_GPU_BUSY, TOTAL_GPU_IDLE};
    json_open(json, "splits", '[');
    /* With --per, the steady state is one step's, and no part of the whole. */
    if (!diff->per)
        write_split(json, diff_of_sums(diff),
                    has_windows(&diff->sides[NEW].processes->windows) ? "Recorded" : "Whole run",
                    whole, COUNT_OF(whole));
    write_split(json, diff, is_by_step(diff) ? "Host, in a step" : "Host, after warm-up", host,
                COUNT_OF(host));
    if (total_of(diff, TOTAL_GPU_BUSY)->measured)
        write_split(json, diff, is_by_step(diff) ? "GPU, in a step" : "GPU, after warm-up", gpu,
                    COUNT_OF(gpu));
    json_close(json, ']');
}

static void write_causes(struct json *json, const void *context, size_t rows)
{
    const struct diff_page *page = context;
    html_open_listing(json, "findings", rows, page->causes.count + page->causes.left_out);
    for (size_t i = 0; i < rows; i++) {
        const struct change *cause = page->causes.list[i];
        json_open(json, NULL, '{');
        payload_owned(json, "title", cause_title(page->diff, cause));
        payload_text(json, "message", cause->message);
        html_moments(json, &diff_of_sums(page->diff)->album, cause);
        json_close(json, '}');
    }
    html_close_listing(json);
}

static void write_sides(struct json *json, const struct diff *diff)
{
    json_open(json, "stragglers", '[');
    for (enum side_id id = 0; id < SIDES; id++)
        if (diff->sides[id].straggler)
            html_fact(json, id == OLD ? "Old job" : "New job", diff->sides[id].straggler);
    json_close(json, ']');
    json_open(json, "facts", '[');
    for (enum side_id id = 0; id < SIDES; id++) {
        char *text = side_text(diff, id);
        html_fact(json, side_titles[id], text);
        free(text);
    }
    json_close(json, ']');
}

static void write_members(struct json *json, const void *context)
{
    const struct diff_page *page = context;
    const struct diff *diff = page->diff, *whole = diff_of_sums(diff);
    json_text(json, "kind", "diff");
    payload_owned(json, "subject",
                  format_text("%s \u2192 %s", input_name(diff->sides[OLD].path),
                              input_name(diff->sides[NEW].path)));
    if (diff->per)
        payload_owned(json, "filters",
                      format_text("Figures after warm-up are per `%s`.", diff->per));
    if (is_by_step(diff))
        payload_text(json, "filters", "Figures after warm-up are per typical step.");
    html_verdict(json, diff->verdict_kind, diff->verdict);
    payload_list(json, (struct list){write_gates, &whole->gates, map_count(&whole->gates),
                                     page->limit, USUAL_NOTICES, NOTICES_BYTES});
    html_warnings(json, &diff->warnings, true);
    write_splits(json, diff);
    payload_list(json, (struct list){write_causes, page, page->causes.count, page->limit,
                                     USUAL_FINDINGS, FINDINGS_BYTES});
    json_text(json, "no_findings", no_causes_text(diff, &page->causes));
    html_timelines(json, &whole->album);
    html_diff_dots(json, diff, page->limit);
    html_diff_tables(json, diff, page->limit);
    write_sides(json, diff);
}

static void write_text(const void *context, FILE *out)
{
    const struct diff_page *page = context;
    render_diff_text(page->diff, page->limit, out);
}

void render_diff_html(const struct diff *diff, size_t limit, FILE *out)
{
    diff = diff_for_people(diff);
    struct diff_page page = {diff, limit, list_causes(diff, limit)};
    document_write(&(struct document){write_members, write_text, &page}, out);
    free(page.causes.list);
}
