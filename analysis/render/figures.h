/* A table's cells as people read them, with a mark on each that is in doubt. */
#ifndef SYNCPROF_RENDER_FIGURES_H
#define SYNCPROF_RENDER_FIGURES_H

#include "analysis/report/sheets.h"
#include "analysis/support/units.h"

enum mark {
    MARK_ESTIMATED,
    MARK_UPPER_BOUND,
    MARK_PARTIAL,
    MARK_COUNT
};

extern const struct mark_text {
    char sign;
    const char *key, *meaning;
} marks[MARK_COUNT];

/* A bit for each mark that applies. */
unsigned marks_of(const struct amount *amount);

/* Each adds the marks that it prints to `used`, for a legend. */
struct figure figure_of_time(const struct amount *amount, unsigned *used);
struct figure figure_of_cell(const struct column *column, const void *record, unsigned *used);

/* What names a record for people. */
const char *record_label(const struct sheet *sheet, const void *record);

#endif
