/* The formats of a diff. Each only prints what was computed. */
#ifndef SYNCPROF_RENDER_DIFF_FORMATS_H
#define SYNCPROF_RENDER_DIFF_FORMATS_H

#include "analysis/diff/diff.h"

#include <stdio.h>

/* `limit` is for each section but the totals: 0 for the default, SIZE_MAX for all. */
typedef void diff_renderer(const struct diff *diff, size_t limit, FILE *out);
diff_renderer render_diff_text, render_diff_json, render_diff_csv, render_diff_markdown;

#endif
