/* libgcc's unwinder, with a search for unwind information that suits a signal handler. Any thread.
 */
#ifndef SYNCPROF_UNWINDER_H
#define SYNCPROF_UNWINDER_H

#include <unwind.h>

/* As _Unwind_Backtrace. The stack ends at an address that has no unwind information. */
void unwinder_walk(_Unwind_Trace_Fn visit, void *data);

#endif
