#include "analysis/html/parts.h"

#include "analysis/audit/warnings.h"
#include "analysis/html/room.h"
#include "analysis/support/measure.h"

#include <math.h>

void html_verdict(struct json *json, const char *kind, const char *message)
{
    json_open(json, "verdict", '{');
    json_text(json, "kind", kind);
    payload_text(json, "message", message);
    json_close(json, '}');
}

struct warnings {
    const struct map *map;
    bool with_paths;
};

static void write_warnings(struct json *json, const void *context, size_t rows)
{
    const struct warnings *warnings = context;
    html_open_listing(json, "warnings", rows, map_count(warnings->map));
    const struct warning *warning = map_first(warnings->map);
    for (size_t i = 0; i < rows; i++, warning = map_next(warning)) {
        json_open(json, NULL, '{');
        json_text(json, "kind", warning->kind < FIRST_MILD_WARNING ? "warning" : "note");
        payload_owned(json, "message", warning_text(warning, warnings->with_paths));
        json_close(json, '}');
    }
    html_close_listing(json);
}

void html_warnings(struct json *json, const struct map *warnings, bool with_paths)
{
    payload_list(json, (struct list){write_warnings, &(struct warnings){warnings, with_paths},
                                     map_count(warnings), 0, USUAL_NOTICES, NOTICES_BYTES});
}

void html_fact(void *json, const char *lead, const char *text)
{
    json_open(json, NULL, '{');
    json_text(json, "lead", lead);
    payload_text(json, "text", text);
    json_close(json, '}');
}

void html_open_listing(struct json *json, const char *key, size_t rows, size_t count)
{
    json_open(json, key, '{');
    json_number(json, "left_out", (int64_t)(count - rows));
    json_open(json, "items", '[');
}

void html_close_listing(struct json *json)
{
    json_close(json, ']');
    json_close(json, '}');
}

void html_figure(struct json *json, const char *key, struct figure figure, double value)
{
    json_open(json, key, '[');
    json_text(json, NULL, figure.text);
    json_real(json, NULL, value);
    json_close(json, ']');
}

void html_time(struct json *json, const char *key, int64_t time_ns)
{
    html_figure(json, key, units_time(time_ns), time_ns == UNMEASURED ? NAN : (double)time_ns);
}

void html_open_table(struct json *json, const char *key, const char *title)
{
    json_open(json, NULL, '{');
    json_text(json, "key", key);
    payload_text(json, "title", title);
    json_open(json, "columns", '[');
}

void html_column(struct json *json, struct html_column column)
{
    json_open(json, NULL, '{');
    json_text(json, "key", column.key);
    json_text(json, "heading", column.heading);
    json_flag(json, "numeric", column.numeric);
    json_flag(json, "sorted", column.sorted);
    json_close(json, '}');
}

void html_open_rows(struct json *json, size_t rows, size_t count)
{
    json_close(json, ']');
    html_open_listing(json, "rows", rows, count);
}

void html_open_row(struct json *json, const char *label, const char *outline)
{
    json_open(json, NULL, '{');
    payload_text(json, "label", label);
    if (outline)
        payload_text(json, "outline", outline);
    json_open(json, "cells", '[');
}

void html_close_row(struct json *json)
{
    json_close(json, ']');
    json_close(json, '}');
}

void html_close_table(struct json *json)
{
    html_close_listing(json);
    json_close(json, '}');
}

void html_point(struct json *json, const char *key, int64_t overhead_ns, int64_t exec_ns,
                struct figure launches, double count)
{
    json_open(json, key, '{');
    html_time(json, "overhead", overhead_ns);
    html_time(json, "exec", exec_ns);
    html_figure(json, "launches", launches, count);
    json_close(json, '}');
}
