/* Ends a part of the trace at the sweep's moment, so that both it and the next tell of whatever is
 * open across the cut. Writer only, between rows. */
#ifndef SYNCPROF_CUTS_H
#define SYNCPROF_CUTS_H

#include <stdbool.h>

/* `is_quiet` if a call is about to begin, and no other call or operation is under way. */
void cut_if_full(bool is_quiet);
/* At a note that may open the window. */
void cut_if_full_before_window(void);

#endif
