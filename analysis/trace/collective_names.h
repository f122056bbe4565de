/* Tells the kernels that communicate between ranks. See docs/reference/ranks.md. */
#ifndef SYNCPROF_TRACE_COLLECTIVE_NAMES_H
#define SYNCPROF_TRACE_COLLECTIVE_NAMES_H

#include "analysis/trace/label.h"

/* Sets a new kernel's `collective`, and its trait COLLECTIVE or NAMED_LIKE_COLLECTIVE. */
void name_collective(struct label *label, const struct row *row);

#endif
