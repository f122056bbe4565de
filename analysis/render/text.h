/* The parts of the report for a terminal. */
#ifndef SYNCPROF_RENDER_TEXT_H
#define SYNCPROF_RENDER_TEXT_H

#include "analysis/render/figures.h"
#include "analysis/render/formats.h"
#include "analysis/render/table.h"

struct report {
    const struct profile *profile;
    const struct view *view;
    struct page page;
    unsigned marks_used;
    bool is_brief; /* it ends with the first screen */
};

/* The verdict, the steps and the findings must fit in this. */
#define SCREEN_LINES 40
#define TOP_WARNINGS 10

/* text_answer.c */
void text_verdict(struct report *report);
void text_split(struct report *report);
/* Unless the view says how many, those that fit in `lines`, and at least one. */
void text_findings(struct report *report, size_t lines);

/* text_steps.c */
void text_steps(struct report *report);
void text_bursts(struct report *report);

/* text_run.c: what was profiled, and how far to trust it. */
void text_head(struct report *report);
void text_warnings(const struct page *page, const struct map *warnings, bool with_paths,
                   enum warning_kind from, enum warning_kind to);
void text_warning(const struct page *page, const struct warning *warning, bool with_path);
void text_totals(struct report *report);

/* text_tables.c */
void text_table(struct report *report, const struct sheet *sheet);
void text_not_run(struct table *table, const char *indent, int64_t captured, int64_t failed);
void text_more(const struct page *page, size_t count, size_t shown, const char *option);

#endif
