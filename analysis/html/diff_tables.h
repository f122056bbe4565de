/* The tables and the plot in a diff's JSON. */
#ifndef SYNCPROF_HTML_DIFF_TABLES_H
#define SYNCPROF_HTML_DIFF_TABLES_H

#include "analysis/diff/diff.h"
#include "analysis/html/parts.h"

/* With their legend. */
void html_diff_tables(struct json *json, const struct diff *diff, size_t limit);
void html_diff_dots(struct json *json, const struct diff *diff, size_t limit);

#endif
