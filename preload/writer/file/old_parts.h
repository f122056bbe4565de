/* The parts that another process has left under the name that we want. The I/O thread, once. */
#ifndef SYNCPROF_OLD_PARTS_H
#define SYNCPROF_OLD_PARTS_H

#include <stdbool.h>

/* `first` is the name of a first part. That one is not theirs to judge: it is claimed as any
 * trace's file is. */

bool old_parts_exist(const char *first);
/* Takes them out of the way, and any trace that has the whole name. False if some must stay. */
bool old_parts_clear(const char *first);

#endif
