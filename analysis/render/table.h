/* A text table: a label on the left of each row, then figures aligned to the right. */
#ifndef SYNCPROF_RENDER_TABLE_H
#define SYNCPROF_RENDER_TABLE_H

#include "analysis/render/page.h"
#include "analysis/support/containers.h"
#include "analysis/support/units.h"

#define TABLE_MAX_FIGURES 8

struct table {
    size_t figure_count;
    UT_array lines;
};

/* The title stands above the labels. There is one heading for each figure in a row. */
void table_begin(struct table *table, const char *title, const struct figure *headings,
                 size_t figure_count);
void table_add_row(struct table *table, const char *label, const struct figure *figures);

/* Text across the whole width, wrapped and never shortened. `indent` must outlive the table. */
void table_add_text(struct table *table, enum style style, const char *indent, const char *text);

/* Prints the table after an empty line, and releases it. */
void table_end(struct table *table, const struct page *page);

#endif
