/* Hears from the library, in any process of the run on this host, why a trace is missing or short.
 */
#ifndef SYNCPROF_LAUNCHER_NOTICES_H
#define SYNCPROF_LAUNCHER_NOTICES_H

#include "format/notices.h"

struct notices {
    int listeners[NOTICE_KIND_COUNT];
    char *first[NOTICE_KIND_COUNT]; /* NULL if there was none, or no way to listen */
};

struct notices notices_listen(const char *job);
void notices_collect(struct notices *notices);
void notices_release(struct notices *notices);

#endif
