/* The options of syncprof report, and the filters that other verbs share with it. */
#ifndef SYNCPROF_VERBS_REPORT_OPTIONS_H
#define SYNCPROF_VERBS_REPORT_OPTIONS_H

#include "analysis/render/formats.h"
#include "analysis/verbs/verb.h"

struct report_options {
    renderer *render;
    const char *output; /* NULL for stdout */
    const char *sort;   /* a column's key, or NULL */
    struct view view;
    struct selection selection;
};

/* Gives OPTIONS_READ, with optind at the traces; or prints, and gives the status to exit with. */
int report_options_read(struct report_options *options, int argc, char **argv);

/* Rows for a verb's table of options. */
/* clang-format off */
#define FILTER_OPTIONS \
    {"from", required_argument, NULL, 'F'}, {"to", required_argument, NULL, 'T'}, \
    {"range", required_argument, NULL, 'r'}, {"skip-warmup", no_argument, NULL, 'w'}
/* clang-format on */

/* Set the first two fields. */
struct filters {
    const struct verb *verb;
    struct selection *selection;
    bool has_end;
};

/* Takes what getopt_long gave that is not the verb's own, and refuses all but FILTER_OPTIONS. Check
 * them once all are read. Each gives OPTIONS_READ, or as verb_misuse does. */
int filters_read_option(struct filters *filters, int option, char **argv);
int filters_check(const struct filters *filters);

#endif
