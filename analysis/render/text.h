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
};

/* text_answer.c: the first screen. */
void text_verdict(struct report *report);
void text_split(struct report *report);
void text_findings(struct report *report);

/* text_run.c: what was profiled, and how far to trust it. */
void text_head(struct report *report);
void text_warnings(const struct page *page, const struct map *warnings, bool with_paths,
                   enum warning_kind from, enum warning_kind to);
void text_totals(struct report *report);

/* text_tables.c */
void text_table(struct report *report, const struct sheet *sheet);
void text_not_run(struct table *table, const char *indent, int64_t captured, int64_t failed);
void text_more(const struct page *page, size_t count, size_t shown, const char *option);

#endif
