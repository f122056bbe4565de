/* The steps of one process, cut down to as many bars as a plot has room for. */
#ifndef SYNCPROF_REPORT_STEP_PLOT_H
#define SYNCPROF_REPORT_STEP_PLOT_H

#include "analysis/report/step_tables.h"
#include "analysis/sketch/step_place.h"

struct plotted_step {
    const struct step_row *row;
    struct step_place place;
};

/* A run of steps. */
struct step_bar {
    /* The slowest of its slow ones, or else of its warm-up, or else its median. */
    struct plotted_step step;
    int64_t first_index, count, slow_count, median_ns;
    /* The longest of those that follow its steps; or NULL. */
    const struct step_row *interlude;
    int64_t interlude_count;
};

/* The steps that another can be held against. */
enum yardstick {
    YARDSTICK_TYPICAL,
    YARDSTICK_FIRST,
    YARDSTICK_LAST,
    YARDSTICK_COUNT
};

/* Zeroed, it is empty. */
struct step_plot {
    struct step_bar *bars;
    size_t bar_count;
    struct plotted_step yardsticks[YARDSTICK_COUNT];
};

/* Of tables that have just been made from that study, with its steps listed. It points into them.
 */
void step_plot_make(struct step_plot *plot, const struct step_tables *tables,
                    const struct study *study);
void step_plot_release(struct step_plot *plot);

#endif
