/* Blocks: stretches of the run that the program asks to have as traces of their own, through the
 * Python package's record(). A block's file gets the rows of whatever began inside it, and the
 * process's own trace is the same as without it. */
#ifndef SYNCPROF_BLOCKS_H
#define SYNCPROF_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

/* Exported, for any thread. None waits or calls CUDA. */

/* `path` is the absolute one of an empty file. NULL only asks, and gives 0 for yes.
 * Returns the block's number; or, negated:
 *     ECHILD        this process was forked after its parent's first CUDA call
 *     EINVAL        a window or a size cap chooses what is recorded
 *     EAGAIN        too many blocks are open or not yet written
 *     ENAMETOOLONG
 *     EPIPE         the library has stopped recording */
long syncprof_record_begin(const char *path);
void syncprof_record_end(long number);
/* Once it has ended: EINPROGRESS until its work is over and its file is whole; then 0, or the error
 * that cut it short. That is given once, and frees its place. The file stays empty if the process
 * had made no CUDA call. */
int syncprof_record_result(long number);

/* The writer. */

/* After choosing the time to sweep to. True if a block has ended and is not yet written. */
bool blocks_take_in(void);
/* Completes those that ended by the time that has been swept to, and whose work is over. */
void blocks_complete(int64_t swept_ns);
/* Completes them all, once the sweep is finished. */
void blocks_finish(int64_t end_ns);

#endif
