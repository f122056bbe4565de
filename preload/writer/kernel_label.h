/* What a kernel is called in the trace. Writer only. */
#ifndef SYNCPROF_KERNEL_LABEL_H
#define SYNCPROF_KERNEL_LABEL_H

#include "format/trace.h"

struct kernel_label {
    char name[TRACE_NAME_MAX + 1];
    char symbol[sizeof "k" + 16];
};

void kernel_label_make(struct kernel_label *label, const char *mangled);

#endif
