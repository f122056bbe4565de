/* The options of syncprof report. */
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
    bool has_format, has_weight;
};

/* Gives OPTIONS_READ, with optind at the traces; or prints, and gives the status to exit with. */
int report_options_read(struct report_options *options, int argc, char **argv);

#endif
