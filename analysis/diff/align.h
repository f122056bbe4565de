/* Tells which spot of the new program was which of the old, though lines have been added or moved.
 * It goes by what is called there, since the sources may be gone. */
#ifndef SYNCPROF_DIFF_ALIGN_H
#define SYNCPROF_DIFF_ALIGN_H

#include "analysis/diff/ledger.h"

/* Sets `match` on both sides. */
void align_spots(struct ledger *old, struct ledger *new);

#endif
