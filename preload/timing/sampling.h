/* Chooses which operations are timed under SYNCPROF_SAMPLE=N or auto.
 *
 * A stratum is one kernel, graph or other kind of work, at about one size. Each thread takes a
 * stratum's operations in blocks, and times one of each block, picked at random, with the block's
 * size as its weight. A size depends only on the past, so weighted sums are unbiased however it
 * changes. */
#ifndef SYNCPROF_SAMPLING_H
#define SYNCPROF_SAMPLING_H

#include "preload/base/tuning.h"
#include "preload/buffer/call.h"

/* One thread's place in each stratum. All zeros is a new one. */
struct sampler {
    uint64_t random_state;
    struct block {
        uint32_t size, left, pick;
    } blocks[SAMPLING_STRATA];
};

/* Any thread. */
unsigned sampling_stratum(const struct call_request *request);

/* How many operations this one stands for, or 0 if it is not to be timed. The sampler's thread. */
uint32_t sampling_weight(struct sampler *sampler, const struct call_request *request);

/* What `auto` goes by. The writer. */

/* An operation that runs for `typical_ns` can be timed once in `block_size`. */
void sampling_set_pace(int64_t block_size, int64_t typical_ns);
void sampling_note_execution(unsigned stratum, int64_t exec_ns);

#endif
