/* The options that choose calls by time, step and range, which report and timeline share. */
#ifndef SYNCPROF_VERBS_FILTERS_H
#define SYNCPROF_VERBS_FILTERS_H

#include "analysis/study/selection.h"
#include "analysis/verbs/verb.h"

/* Rows for a verb's table of options. */
/* clang-format off */
#define FILTER_OPTIONS \
    {"from", required_argument, NULL, 'F'}, {"to", required_argument, NULL, 'T'}, \
    {"range", required_argument, NULL, 'r'}, {"skip-warmup", no_argument, NULL, 'w'}, \
    {"step", required_argument, NULL, 'S'}, {"per", required_argument, NULL, 'p'}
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
