/* The preload's thresholds and sizes, each with its reason. Those of sites are in sites/tuning.h,
 * and those of waits in format/waits.h. */
#ifndef SYNCPROF_TUNING_H
#define SYNCPROF_TUNING_H

#include "format/waits.h"
#include "preload/base/clock.h"

/* Memory. The driver takes up to 700,000 launches a second, or 300,000 with events, so the buffers
 * ride out a writer that is held up for 180 ms, and the events for 100 ms. */
#define CALLS_PER_CHUNK 32
#define MAX_CHUNKS 4096
#define MAX_EVENTS_PER_CONTEXT 32768
#define MAX_KERNEL_NAME_BYTES (16 << 20)
#define MAX_IDLE_LANES 1024
#define MAX_COMMAND_BYTES 16384
#define MAX_DEVICES 64
/* Of graphs inside graphs, as far as we look. */
#define MAX_GRAPH_DEPTH 16
#define FILE_BUFFER_BYTES (256 << 10)
/* Threads take this many events at a time, so that they seldom touch the shared pool. */
#define EVENTS_PER_BATCH 64
/* All the events of eight contexts. */
#define MAX_EVENT_BATCHES 4096
/* Making an event takes 0.7 us in a new context, and milliseconds while other threads launch. This
 * many fill the queues of eight streams. */
#define EVENTS_MADE_AT_START 5120

/* Ranges that are open or not yet written. Enough for the buffers' 180 ms at one a launch. */
#define MAX_RANGES 131072
/* Deeper or more than this are ranges that the program forgets to close. They must not take all. */
#define MAX_RANGE_DEPTH 1024
#define MAX_STARTED_RANGES 16384
/* A thread has a stack for each domain. Libraries make one each; any past these share the last. */
#define MAX_RANGE_STACKS 128
/* A rank of a large job is in a few dozen. Collectives of any past these have no `comm` or `seq`.
 */
#define MAX_COMMUNICATORS 1024
/* NCCL has one for each of its functions, of which there are about thirty. */
#define MAX_NCCL_SCHEMAS 128
/* Names of domains and registered strings: at most 12 MiB. */
#define MAX_NVTX_TEXTS 65536
#define NVTX_TEXT_BUCKETS 4096

/* Clock reads that are held back or not yet written: two around every launch for 100 ms. */
#define MAX_CLOCK_READS 65536
/* At each end of a run of reads. Nested stopwatches start or stop together, seldom more deeply. */
#define CLOCK_READS_KEPT 4
/* Reads this far apart are no busy wait. They may be timing work that another thread issues. */
#define CLOCK_RUN_PAUSE_NS (10 * MS)
/* cudart 13.0 has 350 KiB of code after its lookup of the driver. Many libraries carry a copy. */
#define STATIC_RUNTIME_BYTES (512 << 10)
#define MAX_STATIC_RUNTIMES 32

/* The writer wakes often while there is work, so that events are soon free again. */
#define WRITER_BUSY_SLEEP_NS (2 * MS)
#define WRITER_IDLE_SLEEP_NS (10 * MS)
/* The writer stays this far behind the present, so that what it sweeps has all been published. */
#define SWEEP_LAG_NS (200 * US)
/* With PENDING_AFTER_NS, this bounds what a killed process loses. */
#define FLUSH_EVERY_NS (20 * MS)
#define PENDING_AFTER_NS (TRACE_PENDING_AFTER_MS * MS)

/* The longest that an exit or a context's destruction is held up for work still on the GPU. */
#define COLLECT_DEADLINE_NS SECOND
/* A context's record is used again after this: longer than a second thread can take to end it too.
 */
#define CONTEXT_DISUSED_NS (5 * COLLECT_DEADLINE_NS)
/* The longest that an exit is held up for the file's last rows. */
#define FINISH_DEADLINE_NS (3 * SECOND)
/* After half of that, calls that are still to be written are counted instead. */
#define BACKLOG_DEADLINE_NS (FINISH_DEADLINE_NS / 2)
/* A message is left out if stderr has no room for it within this. */
#define MESSAGE_DEADLINE_NS (100 * MS)
/* The longest that the first CUDA call is held up for the file to open. */
#define OPEN_DEADLINE_NS (100 * MS)
/* The longest that a `kill` is held up for its target's last rows. */
#define DOORBELL_DEADLINE_NS (250 * MS)
/* A write that takes this long is on a disk that no context's end should wait for. */
#define STALLED_WRITE_NS (250 * MS)
/* A writer that is in the same call of the driver at two looks this far apart is stuck. */
#define WATCHDOG_PERIOD_NS (20 * MS)

/* A full disk has no room for the rows that count what was lost, so they replace the last ones. */
#define LAST_WORDS_BYTES 384
#define MARK_EVERY_BYTES 256
/* How often that count is renewed while it grows. */
#define RECOUNT_NS (200 * MS)
/* What the size cap keeps free: for each row that is owed, that and a pending row, with long names;
 * and for the closing rows, with a few new kernels' and sites' meta rows. */
#define CAP_BYTES_PER_ROW 640
#define CAP_CLOSING_BYTES (16 << 10)
/* Dropping a part loses this share of what is kept. More parts would repeat more meta rows. */
#define PARTS_TO_KEEP 8
/* Deleting even a small file can take over a second on a busy disk, so it starts while this share
 * of the cap is still free. */
#define DELETE_AHEAD_ONE_IN 16
/* A part may run this far over while it waits for a moment with nothing under way. */
#define PART_EXCESS_ONE_IN 4
/* One that is smaller than this is not ended for the sake of the next window. */
#define SMALLEST_PART_ONE_IN 4
#define MAX_KEPT_PARTS (PARTS_TO_KEEP * SMALLEST_PART_ONE_IN + 1)
/* Left free for the `source` rows that `run` adds afterwards. */
#define KEEP_SPARE_ONE_IN 64
/* Near the size cap, this much text is compressed to learn how much room it really takes. */
#define SMALLEST_EARLY_MEMBER_BYTES 2048
/* Outside a window: several slots for each kernel that a large model has. */
#define NOTED_LAUNCH_BITS 13
/* Two for each time that the window opens before the writer has caught up. */
#define MAX_WINDOW_NOTES 65536

/* The GPU's clock drifts a few microseconds a second, so even before that is known 50 ms keeps the
 * error to a quarter of a microsecond. */
#define ANCHOR_RENEW_NS (50 * MS)
/* After this the error may be microseconds, and rows say so. */
#define ANCHOR_STALE_NS SECOND
/* Well past PENDING_AFTER_NS, and short of ANCHOR_STALE_NS. */
#define ANCHOR_PUT_OFF_NS (600 * MS)
/* One call that has waited this long may never return, so no anchor is sent after it. */
#define ANCHOR_SHUNS_WAIT_NS (50 * MS)
#define ANCHOR_PROBES 7
/* A probe takes under 10 us there and back unless it queued behind the program's work. */
#define ANCHOR_ROUND_TRIP_NS (50 * US)
/* A renewal that is less sure than this is repeated: at once, then ever more seldom. */
#define ANCHOR_GOOD_NS (3 * US)
#define ANCHOR_ROUNDS 3
/* Rows say so if their anchor may be further off than this. */
#define ANCHOR_LOOSE_NS (10 * US)
#define ANCHOR_TIMEOUT_NS (500 * US)
/* With no anchor at all nothing can be timed, so wait out another process's time slice. */
#define FIRST_ANCHOR_TIMEOUT_NS (20 * MS)
/* An old anchor is worth this much less each second: several times the usual drift. */
#define ANCHOR_DECAY_NS_PER_SECOND (20 * US)
/* Two renewals have failed, so the writer watches the program's work, for half of its time. */
#define SIGHTING_AFTER_NS (2 * ANCHOR_RENEW_NS + 10 * MS)
#define SIGHTING_WATCH_NS WRITER_BUSY_SLEEP_NS
/* A context in which nothing has ended for this long is not worth watching. */
#define SIGHTING_PATIENCE_NS (10 * SECOND)
/* How much the time for an event's completion to reach the host varies. */
#define SIGHTING_DOUBT_NS 500
/* How late a record can return after its event is sent, as when it wakes a thread off its lock. */
#define RETURN_DOUBT_NS 2000
/* Five renewals. */
#define LAG_SAMPLES 35
/* Anchors scatter by 0.2 us, so these give the drift to one part in a million, then to a fifth. */
#define FIRST_DRIFT_SPAN_NS (200 * MS)
#define DRIFT_SPAN_NS SECOND
/* Time daemons slew by up to one part in twelve. Any more is a jump, as after a suspend. */
#define MOST_DRIFT_ONE_IN 10

#define CALIBRATION_SAMPLES 31
/* Of the time from one empty kernel to the next, no event can tell how much is the kernel and how
 * much the gap. Any share is off by under a period; a third comes closest to CUPTI's times. */
#define EMPTY_KERNELS_PER_PERIOD 3
#define CALIBRATION_RUNS 5
#define CALIBRATION_RUN_LAUNCHES 12
/* Long enough to issue all the queued samples behind it; doubled if it proves not to be. */
#define CALIBRATION_BACKLOG_NS (1500 * US)
/* Outlasts the record of its end event. */
#define CALIBRATION_SPIN_NS (8 * US)
/* A blocking launch costs more the longer it waits, up to about here. */
#define CALIBRATION_LONG_SPIN_NS MS
/* From its start, not counting any compilation of its kernel. */
#define CALIBRATION_DEADLINE_NS (25 * MS)

/* An event record takes 1.5 us. Past this, the thread was held up before the bracket closed. */
#define STALLED_RECORD_NS (5 * US)
/* An end event this soon after its record's return found the kernel already over. */
#define LATE_EVENT_NS 500
/* A doubt under a tenth of a reading is not worth a mention. */
#define NEGLIGIBLE_SHARE 10

/* Our events take room in the launch queue. A program that fills the queue behind a gate, and only
 * then opens it, would hang for want of that room, so only this many operations are timed there. */
#define MAX_TIMED_BEHIND_GATES 16

/* Past 1,200 kernels some may share a stratum, which keeps sums unbiased but can miss a rare one.
 */
#define SAMPLING_STRATA 16384
/* A block is at most this fraction of its stratum's operations so far. So the first 16 are all
 * timed, and an unfinished last block puts the stratum's count out by at most an eighth. */
#define SAMPLING_RAMP 8
/* Those timings are outside the budget of `auto`, which times long kernels often anyway. */
#define AUTO_RAMP 4
/* Where the host stalls every time, a weight that was always passed on would never be counted. */
#define MOST_WEIGHT_DEFERRALS 3
/* Where it only mostly does: with eight launching threads, four readings in five are stalled. */
#define HOPEFUL_WEIGHT_DEFERRALS 24
/* `auto` spends at most one part in this many of the program's time on timing. It is so little
 * because a row for every call already costs a launch-bound program several percent. */
#define AUTO_TIME_PER_COST 100
#define AUTO_FIRST_BLOCK_SIZE 32
#define AUTO_MAX_BLOCK_SIZE 1024
/* Several of the writer's passes, so that a change of pace is followed at once but not a burst. */
#define AUTO_WINDOW_NS (20 * MS)
/* Operations this far apart can all be timed. */
#define AUTO_LONGEST_GAP_NS MS

/* CUDA_DEVICE_MAX_CONNECTIONS: how many hardware queues a context's streams share. */
#define DEFAULT_CONNECTIONS 8

/* Events are thinned once they have cost this much beyond a tenth of the time. A pair of dependent
 * launches here and there, as in cuDNN, never gets that far. */
#define HARM_NS (500 * US)
/* A trial leaves so many launches of a kernel untimed, after so many were serialized while the
 * cost stood that high. */
#define TRIAL_LAUNCHES 8
#define SERIALIZED_BEFORE_TRIAL 32
/* Of two kernels that do not fit on the GPU together, only one's start and the other's end overlap.
 */
#define PROLOGUE_NS (5 * US)
/* Outlasts a full launch queue, and the wait for the next pick, which may be what renews it. */
#define LEASE_LAUNCHES (8 * TRACE_THINNED_ONE_IN)
/* Twice what it takes to make the largest number of queues busy again after a synchronize. */
#define CALM_LAUNCHES (2 * TRACE_MAX_CONNECTIONS)
/* Another process on the GPU can spoil a trial, so they never cease: one launch in 256 at least. */
#define MOST_BACK_OFFS 3
/* More than the different kernels of a model's layer. Any beyond it go on by trials of their own.
 */
#define MOST_STRATA_IN_STRETCH 64
/* Eight devices with PyTorch's pool of 32 streams. */
#define MAX_FEEDS 256

/* A loop that sleeps between queries is still waiting, unless it sleeps longer than this. */
#define POLL_WAITING_GAP_NS (20 * MS)
/* Less CPU time than this between queries may be an interrupt, which is charged to the thread. */
#define POLL_HOST_WORK_NS MS

#endif
