/* The pieces of a page's JSON that a report and a diff share. Each is a type of web/types.js. */
#ifndef SYNCPROF_HTML_PARTS_H
#define SYNCPROF_HTML_PARTS_H

#include "analysis/html/payload.h"
#include "analysis/support/units.h"

void html_verdict(struct json *json, const char *kind, const char *message);
void html_warnings(struct json *json, const struct map *warnings, bool with_paths);
/* A fact_taker, whose context is the struct json. */
void html_fact(void *json, const char *lead, const char *text);

/* Opens a Listing, and its `items`, of which there will be `rows` out of `count`. */
void html_open_listing(struct json *json, const char *key, size_t rows, size_t count);
void html_close_listing(struct json *json);

/* A Figure. `value` is NAN if there is none. */
void html_figure(struct json *json, const char *key, struct figure figure, double value);
void html_time(struct json *json, const char *key, int64_t time_ns);

struct html_column {
    const char *key, *heading; /* with no heading it is shown only on request */
    bool numeric, sorted;
};

/* A Table: open it, give its columns, then open `rows` as a Listing. */
void html_open_table(struct json *json, const char *key, const char *title);
void html_column(struct json *json, struct html_column column);
void html_open_rows(struct json *json, size_t rows, size_t count);
/* Its cells follow, each a Figure or text. */
void html_open_row(struct json *json, const char *label, const char *outline);
void html_close_row(struct json *json);
void html_close_table(struct json *json);

/* A Point of the plot. */
void html_point(struct json *json, const char *key, int64_t overhead_ns, int64_t exec_ns,
                struct figure launches, double count);

#endif
