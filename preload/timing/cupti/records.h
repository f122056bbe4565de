/* CUPTI's activity records: lends it buffers, and keeps what comes back until its call claims it.
 *
 * A call's records are placed in a buffer during the call, and filled in later. So once every
 * buffer that was lent by some moment is back, calls that had returned by then will get no more. */
#ifndef SYNCPROF_CUPTI_RECORDS_H
#define SYNCPROF_CUPTI_RECORDS_H

#include "preload/timing/cupti/abi.h"
#include "preload/timing/row.h"

/* All that CUPTI has said of one call. */
struct activity {
    int64_t start_ns, end_ns; /* on our clock */
    uint32_t stream;          /* as CUPTI numbers them */
    bool lacks_times;         /* some of it was given back unfinished */
    int64_t came_ns;
    bool is_claimed;
    int64_t shift_ns;   /* what must then be added to its times */
    struct node *nodes; /* if it launched a graph */
};

/* CUPTI's threads, and the program's. */
cupti_lender records_lend_buffer;
cupti_receiver records_receive_buffer;

/* Reads the buffers that have come back. Their names are CUPTI's, so it must still be ours. */
void records_read(void);

/* Any thread. */
struct lent_buffers {
    unsigned count;
    int64_t oldest_ns; /* NEVER if there are none */
};
struct lent_buffers records_lent(void);
extern _Atomic uint64_t dropped_records, unmatched_records;
/* When some were last known to be dropped. Any earlier launch of a graph may lack nodes. */
extern _Atomic int64_t records_dropped_ns;

/* The writer. */

/* Takes in what has come back. Returns the moment by which a call must have returned, for all of
 * its records to be here. */
int64_t records_take_in(void);
/* NULL if there is none. */
struct activity *records_find(uint32_t correlation);
/* Frees them, with any nodes that are still theirs. */
void records_forget(uint32_t correlation);
/* Counts and frees those that came before this time, and that no call has claimed. */
void records_expire(int64_t before_ns);

#endif
