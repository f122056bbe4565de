#include "analysis/watch/lines.h"

#include "analysis/render/json_writer.h"
#include "analysis/support/utf8.h"
#include "analysis/watch/words.h"

/* Rises only if a key is removed or changes its meaning. */
#define WATCH_SCHEMA 1

static void append_doubt(void *text, const char *kind, const char *message)
{
    (void)kind;
    append_text(text, " | warning: %s", message);
}

void write_text_line(const struct watch *watch, FILE *out)
{
    const struct reading *present = &watch->run.present;
    const struct told_finding *slowdown = &watch->run.history.finding;
    char *state = state_text(watch);
    char *text = format_text("%s %s", utc_time(watch->now_ns).text, state);
    if (present->steps)
        append_text(&text, " | step %s", units_time(present->step_ns).text);
    if (present->to_ns && present->gpu_per_mille != UNMEASURED)
        append_text(&text, " | GPU %s%s", present->is_estimated ? "~" : "",
                    units_per_mille(present->gpu_per_mille).text);
    if (*present->verdict_kind)
        append_text(&text, " | %s", present->verdict_kind);
    if (*present->finding.kind)
        append_text(&text, " | %s%s", present->finding.kind, present->finding.whereabouts);
    if (*slowdown->kind)
        append_text(&text, " | slowdown: %s", slowdown->message);
    list_doubts(watch, append_doubt, &text);
    char *printable = utf8_printable(text);
    fprintf(out, "%s\n", printable);
    free(printable);
    free(text);
    free(state);
}

static void write_moment(struct json *json, const char *key, int64_t clock_ns)
{
    json_number(json, key, clock_ns > 0 ? clock_ns / MS : UNMEASURED);
}

/* False if there is none, which is null. */
static bool open_if(struct json *json, const char *key, bool exists)
{
    if (exists)
        json_open(json, key, '{');
    else
        json_text(json, key, NULL);
    return exists;
}

static void write_finding(struct json *json, const char *key, const struct told_finding *finding,
                          bool is_slowdown)
{
    if (!open_if(json, key, *finding->kind))
        return;
    json_text(json, "kind", finding->kind);
    json_text(json, "site", finding->site);
    json_text(json, "cause", finding->cause);
    json_number(json, "rank", finding->rank);
    json_text(json, "message", finding->message);
    json_text(json, "remedy", finding->remedy);
    if (is_slowdown) {
        json_number(json, "before_ns", finding->before_ns);
        json_number(json, "after_ns", finding->after_ns);
        write_moment(json, "earliest_unix_ms", finding->earliest_ns);
        write_moment(json, "unix_ms", finding->latest_ns);
        write_moment(json, "ended_unix_ms", finding->ended_ns);
    }
    json_close(json, '}');
}

static void write_present(struct json *json, const struct reading *present)
{
    write_moment(json, "from_unix_ms", present->from_ns);
    write_moment(json, "to_unix_ms", present->to_ns);
    json_number(json, "steps", present->steps ? present->steps : UNMEASURED);
    json_number(json, "step_ns", present->steps ? present->step_ns : UNMEASURED);
    json_number(json, "step_p95_ns", present->steps ? present->step_p95_ns : UNMEASURED);
    json_tenths(json, "gpu_percent", present->to_ns ? present->gpu_per_mille : UNMEASURED);
    json_flag(json, "estimated", present->is_estimated);
    if (open_if(json, "verdict", *present->verdict_kind)) {
        json_text(json, "kind", present->verdict_kind);
        json_text(json, "message", present->verdict);
        json_close(json, '}');
    }
    write_finding(json, "finding", &present->finding, false);
}

static void write_ranks(struct json *json, const struct watch *watch)
{
    json_open(json, "ranks", '[');
    EACH_MEMBER_OF(&watch->crew, each) {
        const struct process *process = &each->opening.process;
        if (!is_listed_rank(watch, each))
            continue;
        json_open(json, NULL, '{');
        json_number(json, "rank", process->rank_number);
        json_number(json, "pid", process->pid);
        json_text(json, "host", process->host);
        json_text(json, "path", follower_path(each));
        json_text(json, "state", state_names[each->state]);
        json_text(json, "role", each->share.role);
        json_tenths(json, "gpu_percent", each->share.gpu_per_mille);
        json_tenths(json, "waiting_percent", each->share.wait_per_mille);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_doubt(void *json, const char *kind, const char *message)
{
    json_open(json, NULL, '{');
    json_text(json, "kind", kind);
    json_text(json, "message", message);
    json_close(json, '}');
}

static void write_update(struct json *json, const struct watch *watch)
{
    const struct follower *stuck = watch_stuck_follower(watch);
    int64_t next_ns = next_burst_in_ns(watch);
    char *state = state_text(watch);
    json_open(json, NULL, '{');
    json_number(json, "schema", WATCH_SCHEMA);
    write_moment(json, "unix_ms", watch->now_ns);
    json_text(json, "state", state_names[watch->state]);
    json_text(json, "message", state);
    write_moment(json, "next_burst_unix_ms", next_ns == UNMEASURED ? 0 : watch->now_ns + next_ns);
    write_present(json, &watch->run.present);
    write_finding(json, "slowdown", &watch->run.history.finding, true);
    if (open_if(json, "hang", stuck)) {
        json_number(json, "time_ns", stuck->quiet_ns);
        json_text(json, "where", watch->run.hang.hang);
        json_close(json, '}');
    }
    write_ranks(json, watch);
    json_open(json, "warnings", '[');
    list_doubts(watch, write_doubt, json);
    json_close(json, ']');
    json_close(json, '}');
    free(state);
}

/* The writer escapes the line feeds of texts, so all that are left are its layout. */
void write_json_line(const struct watch *watch, FILE *out)
{
    char *text = NULL;
    size_t bytes = 0;
    struct json json = {.out = open_memstream(&text, &bytes)};
    if (json.out)
        write_update(&json, watch);
    if (!json.out || fclose(json.out) != 0)
        memory_exhausted();
    for (const char *line = text; *line; line += strspn(line, "\n ")) {
        size_t length = strcspn(line, "\n");
        fwrite(line, 1, length, out);
        line += length;
    }
    fputc('\n', out);
    free(text);
}
