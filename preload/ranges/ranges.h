/* Opens and closes ranges, as NVTX defines them. The program's threads, even in a CUDA host
 * callback: nothing here calls CUDA, takes a lock of ours or changes errno.
 *
 * A range that there is no room for is counted, and still takes its level on the stack. */
#ifndef SYNCPROF_RANGES_H
#define SYNCPROF_RANGES_H

#include "preload/ranges/texts.h"

/* Before any of the others. It may be repeated. */
void ranges_prepare(void);

/* `domain` is NULL for the default one. These three return the range's level, negative on failure.
 */
int range_push(const struct known_text *domain, struct text name);
int range_push_as(const char *api, const struct known_text *domain, struct text name);
int range_pop(const struct known_text *domain);

uint64_t range_start(const struct known_text *domain, struct text name);
void range_end(uint64_t id);

/* For a range whose name cannot be read. It gets no row, but is closed like any other. */
int range_push_unrecorded(const struct known_text *domain);
uint64_t range_start_unrecorded(void);

struct known_text *range_domain(struct text name);

/* Any thread. */
uint64_t ranges_dropped(void);

#endif
