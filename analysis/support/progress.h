/* One line on a terminal's stderr that says how far the reading has got. Main thread only. */
#ifndef SYNCPROF_SUPPORT_PROGRESS_H
#define SYNCPROF_SUPPORT_PROGRESS_H

#include <stdint.h>

/* Shows nothing until a second after the command's first call. `total_bytes` is 0 if unknown. */
void progress_show(const char *name, int64_t done_bytes, int64_t total_bytes);

/* To be called before any other output. It allocates nothing. */
void progress_erase(void);

#endif
