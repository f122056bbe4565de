/* Makes ranges of torch.profiler.record_function. */
#ifndef SYNCPROF_USER_SCOPES_H
#define SYNCPROF_USER_SCOPES_H

/* Once, when `torch` has been found. */
void user_scopes_start(void);

#endif
