/* The parts before the one that is being written. Each stays open, so that its lock tells others
 * that the name is in use. The I/O thread, unless it says otherwise. */
#ifndef SYNCPROF_KEPT_PARTS_H
#define SYNCPROF_KEPT_PARTS_H

#include <stdint.h>
#include <sys/stat.h>

void kept_parts_add(const char *path, int descriptor, const struct stat *identity, int64_t bytes);
/* Deletes the oldest until a part of this size fits beside the rest, and they can take in one more.
 * Returns 0, or the error: EFBIG if it would not fit even alone. */
int kept_parts_make_room(int64_t bytes);
void kept_parts_close(void);

/* In the child of a fork. */
void kept_parts_abandon(void);

/* The writer. */
unsigned kept_parts_count(void);

#endif
