/* Every threshold and size in the preload, with its reason. */
#ifndef SYNCPROF_TUNING_H
#define SYNCPROF_TUNING_H

#include "preload/base/clock.h"

/* Memory. A stream can take about 400,000 launches a second, so the buffers ride out a writer that
 * is held up for a quarter of a second, and the events for 80 ms. */
#define CALLS_PER_CHUNK 32
#define MAX_CHUNKS 4096
#define MAX_EVENTS_PER_CONTEXT 32768
#define MAX_KERNEL_NAME_BYTES (16 << 20)
#define MAX_IDLE_LANES 1024
#define MAX_COMMAND_BYTES 16384
#define MAX_DEVICES 64
#define FILE_BUFFER_BYTES (256 << 10)
/* A thread takes this many events at a time, so that it seldom meets the pool's lock. */
#define EVENTS_PER_THREAD 32

/* The writer wakes often while there is work, so that events are soon free again. */
#define WRITER_BUSY_SLEEP_NS (2 * MS)
#define WRITER_IDLE_SLEEP_NS (10 * MS)
/* The writer stays this far behind the present, so that what it replays has all been published. */
#define REPLAY_LAG_NS (200 * US)
/* With PENDING_AFTER_NS, this bounds what a killed process loses. */
#define FLUSH_EVERY_NS (20 * MS)
#define PENDING_AFTER_NS (200 * MS)

/* The longest that an exit or a context's destruction is held up for work still on the GPU. */
#define COLLECT_DEADLINE_NS SECOND
/* The longest that an exit is held up for the file's last rows. */
#define FINISH_DEADLINE_NS (3 * SECOND)

/* The GPU's clock drifts a few microseconds a second, so 50 ms keeps it under 0.2 us. */
#define ANCHOR_RENEW_NS (50 * MS)
/* After this the drift is microseconds, and rows say so. */
#define ANCHOR_STALE_NS SECOND
/* Well past PENDING_AFTER_NS, and short of ANCHOR_STALE_NS. */
#define ANCHOR_PUT_OFF_NS (600 * MS)
#define ANCHOR_PROBES 7
/* A probe takes under 10 us there and back unless it queued behind the program's work. */
#define ANCHOR_TIGHT_NS (50 * US)
#define ANCHOR_TIMEOUT_NS (500 * US)
/* With no anchor at all nothing can be timed, so wait out another process's time slice. */
#define FIRST_ANCHOR_TIMEOUT_NS (20 * MS)
/* An old anchor is worth this much less each second: several times the usual drift. */
#define ANCHOR_DECAY_NS_PER_SECOND (20 * US)

#define CALIBRATION_SAMPLES 31
/* Long enough to issue all the queued samples behind it. */
#define CALIBRATION_BACKLOG_NS (1500 * US)
/* Outlasts the record of its end event. */
#define CALIBRATION_SPIN_NS (8 * US)
/* A blocking launch costs more the longer it waits, up to about here. */
#define CALIBRATION_LONG_SPIN_NS MS
#define CALIBRATION_DEADLINE_NS (50 * MS)

/* An unhindered call takes under 10 us. Only one that took longer than this may have waited. */
#define SLOW_CALL_NS (20 * US)
/* A call that is not known to wait is believed to only at this many times its kind's usual time. */
#define UNUSUAL_CALL_FACTOR 4
/* Until that is known, assume the time of a slow allocation. */
#define ASSUMED_USUAL_CALL_NS (500 * US)
/* An event record takes 1.5 us. Past this, the thread was held up before the bracket closed. */
#define STALLED_RECORD_NS (5 * US)
/* How far two times from different clocks or streams may differ and still be the same moment. */
#define CLOCK_SLACK_NS (2 * US)
/* A doubt under a tenth of a reading is not worth a mention. */
#define NEGLIGIBLE_SHARE 10
/* The launch queue holds about 1,000 entries, an operation takes up to three, and streams can
 * share a queue. Below this many operations a slow launch has another cause. */
#define DEEP_QUEUE_OPERATIONS 128

/* Our events take room in the launch queue. A program that fills the queue behind a gate, and only
 * then opens it, would hang for want of that room, so only this many operations are timed there. */
#define MAX_TIMED_BEHIND_GATES 16

/* A loop that sleeps between queries is still waiting, unless it sleeps longer than this. */
#define POLL_WAITING_GAP_NS (20 * MS)
/* Less CPU time than this between queries may be an interrupt, which is charged to the thread. */
#define POLL_HOST_WORK_NS MS
/* Queries closer than this are back to back, whatever they ask about. */
#define POLL_SHORT_GAP_NS (50 * US)

/* A name longer than this loses the namespaces inside its template arguments. */
#define READABLE_NAME_LENGTH 60

#endif
