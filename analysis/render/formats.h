/* The formats of a report. Each only prints what the model computed. */
#ifndef SYNCPROF_RENDER_FORMATS_H
#define SYNCPROF_RENDER_FORMATS_H

#include "analysis/report/sheets.h"

#include <stdio.h>

/* Which part of a profile to print. A zeroed view is the format's default. */
struct view {
    const struct sheet *only; /* NULL for the whole report */
    size_t limit;             /* rows of each table: 0 for the default, SIZE_MAX for all */
    enum weight weight;       /* of folded stacks */
};

static inline bool view_shows(const struct view *view, enum sheet_id id)
{
    return !view->only || view->only == &sheets[id];
}

/* The split is never cut, since it must add up. */
static inline size_t view_rows(const struct view *view, const struct sheet *sheet, size_t usual)
{
    if (sheet == &sheets[SHEET_SPLIT])
        return SIZE_MAX;
    return view->limit ? view->limit : usual;
}

typedef void renderer(const struct profile *profile, const struct view *view, FILE *out);
renderer render_text, render_json, render_csv, render_markdown, render_folded;

/* The text report's first screen, and the command that gives the rest. */
void render_brief(const struct profile *profile, FILE *out);

#endif
