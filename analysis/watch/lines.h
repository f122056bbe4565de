/* An update as one line, for a log or a script. JSON keys are permanent: see
 * docs/reference/watch.md. */
#ifndef SYNCPROF_WATCH_LINES_H
#define SYNCPROF_WATCH_LINES_H

#include "analysis/watch/watch.h"

void write_text_line(const struct watch *watch, FILE *out);
void write_json_line(const struct watch *watch, FILE *out);

#endif
