/* The steps in a report's page. */
#ifndef SYNCPROF_HTML_REPORT_STEPS_H
#define SYNCPROF_HTML_REPORT_STEPS_H

#include "analysis/html/payload.h"
#include "analysis/report/profile.h"

/* Writes nothing if there is no loop. */
void html_steps(struct json *json, const struct profile *profile);

#endif
