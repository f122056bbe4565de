/* Tells `syncprof run`, if it started the program, why a trace is missing or short. Any thread. */
#ifndef SYNCPROF_NOTICE_H
#define SYNCPROF_NOTICE_H

#include "format/notices.h"

void notice_send(enum notice_kind kind, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
