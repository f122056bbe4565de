/* The little that we must know of a call outside the recording window. The program's threads. */
#ifndef SYNCPROF_UNRECORDED_H
#define SYNCPROF_UNRECORDED_H

#include "preload/hooks/hook.h"

/* Leaves errno alone, and calls no driver function. */
void unrecorded_note(const struct hook *hook, const word *arguments);

#endif
