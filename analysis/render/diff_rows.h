/* What the formats of a diff share: which changes they list, and their cells. */
#ifndef SYNCPROF_RENDER_DIFF_ROWS_H
#define SYNCPROF_RENDER_DIFF_ROWS_H

#include "analysis/diff/diff.h"
#include "analysis/support/units.h"

#define ROW_FIGURES 5

extern const struct figure row_headings[ROW_FIGURES];
extern const char *const side_keys[SIDES], *const side_titles[SIDES];
extern const char *const status_keys[], *const gate_keys[];

extern const struct section_info {
    const char *key; /* permanent */
    const char *title;
    size_t usual_rows; /* for people */
} sections[SECTION_NONE];

/* The changes of one section that are listed. The caller frees `list`. */
struct listing {
    const struct change **list;
    size_t count, left_out;
};

/* A `limit` of 0 gives people the usual number, and scripts all. */
struct listing listing_of(const struct diff *diff, enum section section, size_t limit,
                          bool for_people);

/* What stands in the place of an empty list of causes. */
const char *no_causes_text(const struct diff *diff, const struct listing *listing);

/* With one run on a side there is no interval, and no p. */
size_t row_figure_count(const struct diff *diff);
/* Old, new, change, interval and p, of what moved. */
void row_figures(const struct diff *diff, const struct change *change,
                 struct figure figures[ROW_FIGURES]);

/* The caller frees each of these. */
char *row_label(const struct change *change);
char *cause_title(const struct diff *diff, const struct change *change);
char *section_title(const struct diff *diff, enum section section);
char *side_text(const struct diff *diff, enum side_id id);
char *diff_legend(const struct diff *diff);

/* A comparison for scripts, under keys that are permanent. NAN is no value. */
#define COMPARISON_FIELDS 6
extern const char *const comparison_keys[COMPARISON_FIELDS];
void comparison_fields(const struct comparison *comparison, enum unit unit,
                       double fields[COMPARISON_FIELDS]);
extern const char *const per_call_keys[PER_CALL_COUNT];

#endif
