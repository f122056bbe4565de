/* The flame graph in a report's page. */
#ifndef SYNCPROF_HTML_REPORT_FLAME_H
#define SYNCPROF_HTML_REPORT_FLAME_H

#include "analysis/html/parts.h"
#include "analysis/tables/flame.h"

/* Writes nothing if it is empty. */
void html_flame(struct json *json, const struct flame *flame);

#endif
