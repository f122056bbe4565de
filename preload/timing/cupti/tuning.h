/* The CUPTI timer's thresholds and sizes, each with its reason. */
#ifndef SYNCPROF_CUPTI_TUNING_H
#define SYNCPROF_CUPTI_TUNING_H

#include "preload/base/tuning.h"

/* 4,800 kernels. Changing buffers costs the launch 25 us. Only the part that is used takes memory.
 */
#define RECORD_BUFFER_BYTES (1 << 20)
#define MAX_SPARE_BUFFERS 24
/* A flush holds launches up for over 100 us, and starts a new buffer. */
#define RECORD_FLUSH_EVERY_NS (25 * MS)

/* One operation that runs on withholds every later record, and the calls pile up behind it. To go
 * on costs the times of all that is unfinished, so it takes a lack of room for calls, and this
 * long.
 */
#define WITHHELD_TOO_LONG_NS (100 * MS)
/* Or this many buffers, and far longer: a deep queue of slow work holds as many, and comes right.
 */
#define MAX_WITHHELD_BUFFERS 256
#define MANY_WITHHELD_TOO_LONG_NS (10 * SECOND)
/* At an ending, what did finish must be taken in while the context can still be read. */
#define FORCE_BEFORE_END_NS (COLLECT_DEADLINE_NS - 100 * MS)

/* Records that wait for a writer that has fallen behind: 330 MiB, or a full queue of large graphs.
 */
#define MAX_WAITING_RECORDS (1 << 20)
/* By then its call has returned, even on a thread that was held up. */
#define UNCLAIMED_RECORD_NS SECOND
/* A server's 70 graphs of 1,800 nodes, each as captured and as instantiated: 38 MiB. */
#define MAX_CAPTURED_NODES (1 << 18)

/* A CUPTI that has timed none of this many kernels does not support the device. */
#define MOST_KERNELS_UNHEARD 8
/* A window that has been shut this long has no call left on its way to the driver. */
#define SHUT_WINDOW_NS (10 * MS)
/* Several times as many functions as the driver has. */
#define MOST_DRIVER_CALLBACKS 4096
/* Two reads of a clock take far less, unless the thread was interrupted. */
#define CLOCK_PAIR_NS (1 * US)
#define CLOCK_PAIR_TRIES 8

#endif
