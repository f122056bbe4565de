/* Finds and loads CUPTI. */
#ifndef SYNCPROF_CUPTI_LIBRARY_H
#define SYNCPROF_CUPTI_LIBRARY_H

#include "preload/timing/cupti/abi.h"

#include <limits.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define CUPTI_MEMBER(member, symbol, parameters) int(*member) parameters;
extern struct cupti {
    CUPTI_FUNCTIONS(CUPTI_MEMBER)
    uint32_t version;
    char path[PATH_MAX];
} cupti;

/* Fills that in and gives NULL, or says why it cannot. Once, and under no lock. */
const char *cupti_load(void);

#endif
