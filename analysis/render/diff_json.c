/* A diff for scripts. Keys are permanent: add to them, and list them in docs/reference/diff.md. */
#include "analysis/render/diff_formats.h"

#include "analysis/render/diff_rows.h"
#include "analysis/render/json_traces.h"

/* Rises only if a key is removed or changes its meaning. */
#define DIFF_SCHEMA 1

static void write_comparison(struct json *json, const struct comparison *comparison, enum unit unit)
{
    double fields[COMPARISON_FIELDS];
    comparison_fields(comparison, unit, fields);
    for (size_t i = 0; i < COMPARISON_FIELDS; i++)
        json_real(json, comparison_keys[i], fields[i]);
    json_flag(json, "changed", comparison->changed);
}

static void write_measure(struct json *json, const char *key, const struct comparison *comparison,
                          enum unit unit)
{
    if (!comparison->measured)
        return;
    json_open(json, key, '{');
    write_comparison(json, comparison, unit);
    json_close(json, '}');
}

static void write_identity(struct json *json, const struct change *change)
{
    json_text(json, "table", subjects[change->subject].key);
    json_text(json, "name", change->name);
    json_text(json, "symbol", change->symbol);
    json_text(json, "old_site", change->sites[OLD]);
    json_text(json, "site", change->sites[NEW]);
}

static void write_change(struct json *json, const struct change *change)
{
    json_open(json, NULL, '{');
    write_identity(json, change);
    json_text(json, "stage", change->warmup ? "warmup" : "steady");
    json_text(json, "status", status_keys[change->status]);
    json_text(json, "phase", change->status == STATUS_SAME ? NULL : measures[change->lead].phase);
    json_real(json, "impact_ns", round(change->impact_ns));
    json_text(json, "message", change->message);
    json_text(json, "cause", cause_words[change->cause].key);
    const struct attribution *origin = attribution_now(change);
    if (origin) {
        json_open(json, "origin", '{');
        json_text(json, "operator", origin->operator_name);
        json_text(json, "module", origin->module);
        json_text(json, "class", origin->class_name);
        json_text(json, "phase", origin->phase);
        json_close(json, '}');
    }
    if (change->moved_from) {
        json_open(json, "moved_from", '{');
        write_identity(json, change->moved_from);
        json_real(json, "time_ns", round(change->moved_ns));
        json_close(json, '}');
    } else {
        json_text(json, "moved_from", NULL);
    }
    json_text(json, "part_of", change->part_of ? change->part_of->name : NULL);
    json_open(json, "measures", '{');
    for (enum measure measure = 0; measure < SHOWN_MEASURES; measure++)
        write_measure(json, measures[measure].key, &change->of[measure], measures[measure].unit);
    for (enum per_call each = 0; each < PER_CALL_COUNT; each++)
        write_measure(json, per_call_keys[each], &change->each[each], UNIT_NS);
    json_close(json, '}');
    json_close(json, '}');
}

static void write_section(struct json *json, const struct diff *diff, enum section section,
                          size_t limit)
{
    struct listing listing = listing_of(diff, section, limit, false);
    json_open(json, sections[section].key, section == SECTION_TOTALS ? '{' : '[');
    for (size_t i = 0; i < listing.count; i++) {
        const struct change *change = listing.list[i];
        if (section != SECTION_TOTALS) {
            write_change(json, change);
            continue;
        }
        json_open(json, change->name, '{');
        write_comparison(json, &change->of[change->lead], measures[change->lead].unit);
        if (totals[change->total].scope == IN_STEPS)
            json_text(json, "site", main_site(change));
        json_close(json, '}');
    }
    json_close(json, section == SECTION_TOTALS ? '}' : ']');
    free(listing.list);
}

static void write_gate(struct json *json, const void *record)
{
    const struct gate *gate = record;
    bool is_total = gate->change->subject == SUBJECT_TOTAL;
    json_text(json, "metric", is_total ? gate->change->name : "kernel");
    json_text(json, "name", is_total ? NULL : gate->change->name);
    json_real(json, "limit_percent", gate->percent);
    json_text(json, "result", gate_keys[gate->result]);
    json_text(json, "message", gate->message);
    write_comparison(json, &gate->comparison, measures[gate->measure].unit);
}

static void write_side(struct json *json, const struct diff *diff, enum side_id id)
{
    const struct side *side = &diff->sides[id];
    json_open(json, side_keys[id], '{');
    json_text(json, "path", side->path);
    json_number(json, "runs", (int64_t)side->ledger.runs);
    json_number(json, "ranks", (int64_t)side->ranks);
    json_real(json, "occurrences", diff->per ? side->occurrences : NAN);
    json_text(json, "straggler", side->straggler);
    json_traces(json, side->processes, side->traces.count);
    json_close(json, '}');
}

static void write_verdict(struct json *json, const struct diff *diff)
{
    json_open(json, "verdict", '{');
    json_text(json, "kind", diff->verdict_kind);
    json_text(json, "message", diff->verdict);
    json_text(json, "cause", cause_words[diff->cause].key);
    json_close(json, '}');
}

static void write_by_step(struct json *json, const struct diff *diff, size_t limit)
{
    json_open(json, "by_step", '{');
    write_verdict(json, diff);
    json_warnings(json, &diff->warnings);
    for (enum section section = 0; section < SECTION_NONE; section++)
        if (section != SECTION_WARMUP)
            write_section(json, diff, section, limit);
    for (enum side_id id = 0; id < SIDES; id++) {
        json_open(json, side_keys[id], '{');
        json_real(json, "steps", diff->sides[id].loop.steps);
        json_real(json, "typical_steps", diff->sides[id].loop.typical);
        json_close(json, '}');
    }
    json_close(json, '}');
}

void render_diff_json(const struct diff *diff, size_t limit, FILE *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "schema", DIFF_SCHEMA);
    json_text(&json, "version", SYNCPROF_VERSION);
    write_verdict(&json, diff);
    json_flag(&json, "confirmed", diff->confirmed);
    json_flag(&json, "failed", diff_has_failed(diff));
    json_text(&json, "per", diff->per);
    json_list(&json, "gates", &diff->gates, write_gate);
    json_warnings(&json, &diff->warnings);
    for (enum section section = 0; section < SECTION_NONE; section++)
        write_section(&json, diff, section, limit);
    write_side(&json, diff, OLD);
    write_side(&json, diff, NEW);
    if (diff->by_step)
        write_by_step(&json, diff->by_step, limit);
    else
        json_text(&json, "by_step", NULL);
    json_text(&json, "not_by_step", diff->not_by_step);
    json_close(&json, '}');
}
