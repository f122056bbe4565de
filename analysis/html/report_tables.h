/* The tables in a report's JSON. */
#ifndef SYNCPROF_HTML_REPORT_TABLES_H
#define SYNCPROF_HTML_REPORT_TABLES_H

#include "analysis/html/parts.h"
#include "analysis/render/formats.h"

/* With the legend of their marks. */
void html_report_tables(struct json *json, const struct profile *profile, const struct view *view);

#endif
