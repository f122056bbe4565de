/* Makes one `sync` row of a thread's run of stream and event queries. The program's threads.
 *
 * A run is about what its first query asked of. If that was not ready, the run lasts until it is,
 * through sleeps and through back-to-back queries of other things, so a loop over several events is
 * one row for each that it waits for. If it was ready, the run takes in the ready answers that
 * follow at once. Any other call ends a run, and so does host work between two queries. */
#ifndef SYNCPROF_POLLING_H
#define SYNCPROF_POLLING_H

#include "preload/hooks/hook.h"
#include "preload/hooks/real_call.h"

void polling_query(const struct hook *hook, struct real_call *real);
void polling_end(void);

#endif
