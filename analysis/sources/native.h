/* Finds the source lines of native sites from the program's own files. */
#ifndef SYNCPROF_SOURCES_NATIVE_H
#define SYNCPROF_SOURCES_NATIVE_H

#include "analysis/sources/site_records.h"

/* Gives each wanted site that needs resolving a place, an obstacle, or both. */
void native_resolve(struct sources *sources);

#endif
