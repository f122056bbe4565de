/* The thresholds and assumptions behind the split, the findings and the verdict, with reasons. */
#ifndef SYNCPROF_STUDY_THRESHOLDS_H
#define SYNCPROF_STUDY_THRESHOLDS_H

#include "analysis/support/measure.h"

/* Four years, over all traces. The sum of dozens of such times still fits in 64 bits. */
#define LONGEST_STUDIED_NS (INT64_C(1) << 57)
/* GPU times are on the host's clock to within a few microseconds. */
#define SAME_MOMENT_NS (5 * US)

/* Warm-up ends at the first stretch that has this much of the most launches in any, or of the
 * longest time. Time needs more, since a compiler's autotuning takes long; and copies far more. */
#define STEADY_LAUNCHES_PERCENT 10
#define STEADY_TIME_PERCENT 50
#define STEADY_COPIES_PERCENT 1000
/* No turn of a loop of ten or more is this much of it. */
#define PAUSE_PERCENT 20
/* A stretch before the main loop that lasts this much of it is work, and not its warm-up. */
#define WORK_BEFORE_LOOP_PERCENT 10

/* Steps creep if the medians of this many blocks each rise, by the first share in all if their work
 * grows too, and otherwise by the second: a host's speed drifts by a third as its neighbours' load
 * does. No one rise may be more than the last share of the whole, for that is a change of pace. */
#define CREEP_BLOCKS 6
#define CREEP_BLOCK_STEPS 3
#define CREEP_END_STEPS 7
#define CREEP_PERCENT 125
#define HOST_CREEP_PERCENT 150
#define ONE_RISE_PERCENT 60
/* An allocator that has settled asks for less than this over a whole loop. One that leaks asks for
 * this much of a mean block's in the last. */
#define GROWING_BYTES (64 << 20)
#define EVEN_GROWTH_PERCENT 50
/* Slow steps are told together down to this share of the worst one's loss. */
#define LIKE_STALL_PERCENT 20
/* They get a finding if they lose this much of the loop, or one loses this long. */
#define SLOW_STEPS_PERCENT 1
#define LONG_STALL_NS SECOND
/* A container's quota of CPU can hold any program up for this long. So one or two shorter stalls
 * with no reason may be noise, unless they lose this much of the loop. */
#define THROTTLED_NS (100 * MS)
#define LONE_STALL_PERCENT 10

/* Less host time than this between two calls is the cost of making them: a library's checks, or
 * Python and a framework's dispatch. More is the program's own work. */
#define NATIVE_DISPATCH_NS (30 * US)
#define PYTHON_DISPATCH_NS (200 * US)

/* The preload samples the host at most 1.5 ms apart, and wakes a little late, so it sees a shorter
 * pause than this only by chance. In a long pause samples are a 32nd of it apart, and then a sleep.
 */
#define BRIEF_PAUSE_NS (2 * MS)
/* A pause under this much of the mean at its line is of another sort. */
#define MINOR_PAUSE_PERCENT 20
#define UNSAMPLED_ONE_PART_IN 16
/* The chance is its length over this, the mean spacing. So many pauses that were seen can stand for
 * those that were not, up to this share of what that chance predicts: it leaves out the first
 * 100 us, which are never sampled. */
#define SAMPLE_SPACING_NS (1100 * US)
#define ENOUGH_SAMPLES 8
#define MISSED_PERCENT 250
/* With less than this of the busiest thread's launches and of its GPU time, a thread only watches.
 */
#define BYSTANDER_PERCENT 5
/* A framework's wait ends within this long of the GPU's work: a callback, and a thread or two. */
#define WAKING_NS (2 * MS)
/* A cause or line with less of the idle time than this is not named. */
#define NAMED_CAUSE_PERCENT 10
/* One with this much is told as the whole of it. */
#define WHOLE_CAUSE_PERCENT 80
/* Most of a loader's restart is the wait for its new workers' first batch, so this much of it in
 * starting and stopping them is enough. */
#define RESTARTING_PERCENT 10
/* An operator, module or phase is named as where some calls are if it has this much of their time.
 * A sentence that gives the share needs only the second. */
#define ATTRIBUTED_PERCENT 90
#define MAIN_MODULE_PERCENT 60
/* A step is told by its phases if they have this much of it. A graph's work has none without its
 * nodes. */
#define PHASED_PERCENT 50
/* A phase with less of a step than this, on the host and the GPU, is left off the first screen. */
#define SHOWN_PHASE_PERCENT 1
/* Like layers differ by a few percent. One that takes this much of the others' mean is named. */
#define UNEVEN_LAYER_PERCENT 200

/* A finding must be about this much time, and this share of the steady state. */
#define NOTABLE_NS (2 * MS)
#define NOTABLE_PERCENT 5
/* Every program launches and computes, so those need a larger share. */
#define NOTABLE_HOST_PERCENT 10
#define NOTABLE_LAUNCH_PERCENT 15
/* Workers that do not keep up deliver together, so only one step in their number may wait. A rarer
 * wait is a slow sample, after which they catch up. */
#define STARVED_ONE_STEP_IN 16
/* Each costs a simulation of the trace, and nobody acts on more at once. */
#define FINDINGS_PER_KIND 3
/* A saving under this share of a wait is the noise of launch latency. */
#define NO_SAVING_PERCENT 5
/* Nearly all of a place's synchronizes must be needless for the line to be. */
#define NEEDLESS_PERCENT 90
/* A call made this often is in a loop. */
#define LOOP_COUNT 10

/* A stopwatch is wrong if it is off by this share, and by more than launch latency explains. */
#define WRONG_TIMER_PERCENT 25
#define WRONG_READING_NS (50 * US)
/* Start-up spoils a reading, or a stopwatch's total, if it is this much of it. */
#define SPOILED_PERCENT 10
/* Warm-up recurs if one line pays for it on this many occasions, spread over this much of the run.
 */
#define RECURRING_COUNT 3
#define RECURRING_SPREAD_PERCENT 25
/* Whatever comes after this many steps is late, even if it is still warm-up. */
#define SETTLING_STEPS 2
/* No compiler makes a kernel sooner. A shorter pause before a load was a look in its cache. */
#define QUICKEST_COMPILE_NS (10 * MS)
/* A tuner makes this many trials in a row, with no more launches between two than a rehearsal of
 * the second, and this many that clear the cache or use the last winner. */
#define FEWEST_TRIALS 3
#define REHEARSAL_LAUNCHES 12
/* One retry frees many blocks. With this share of the frees, retries are what they are for. */
#define RETRIED_PERCENT 1

/* A kernel that queued for less than this found the GPU waiting for it. */
#define PROMPT_START_NS (10 * US)
/* Fewer launches than this in all, or between two waits, are not worth a graph. */
#define MANY_LAUNCHES 50
#define LAUNCHES_BETWEEN_WAITS 4
/* A kernel takes about this long however little it does, so batching saves this much of each. */
#define KERNEL_FLOOR_NS (3 * US)
/* A loop of at most this many different kernels is a loop over data, not a model's layers. */
#define BATCHABLE_KERNELS 4
/* The driver sends an upload of this size with the call, and downloading it is all latency. */
#define TINY_COPY_BYTES (64 << 10)

/* What a simulation assumes of calls that the trace does not hold: a launch. */
#define ASSUMED_ASYNC_CALL_NS (5 * US)
/* For work that was not timed: from its launch, or the end of the work before, to its start. */
#define ASSUMED_LATENCY_NS 1500
/* Less thinned work than this cannot move the GPU's busy time by more than events' own error. */
#define THINNED_PERCENT 1
/* For the interval of a sampled total. Against CUPTI, a run's mean timing is off by up to 0.4 us.
 */
#define TIMING_DOUBT_NS 500
/* Beside other streams it is 3 us too long, or 8 on some machines. Threads that take turns in the
 * driver return late from a launch, so it can also be too short. */
#define CROWDED_EXCESS_NS (8 * US)
#define CROWDED_LACK_NS (2 * US)
/* Work is beside another stream's if that was issued this near to it. */
#define CROWDING_CALLS 4
#define CROWDING_NS (100 * US)
/* One that stands only for itself, as a first launch does, speaks for others if nothing else can.
 */
#define LONE_TIMING_WEIGHT 0.01
/* With fewer in a selection, the whole run says better how much a kernel's time varies. */
#define ENOUGH_TIMINGS 5
/* More than the usual two, since a kernel's times have long tails. */
#define INTERVAL_DEVIATIONS 3
/* Past this, work was held up by more than its own stream, so it is tied to the whole device. */
#define UNEXPLAINED_DELAY_NS (20 * US)
/* Pinned copies of this size reach the bus's speed, so they are a measure of it. */
#define LARGE_COPY_BYTES (1 << 20)

/* A busy GPU. A kernel that runs this long is far above the time that any takes to start and end.
 */
#define LONG_KERNEL_NS (100 * US)
/* A small grid reaches under this share of the multiprocessors, and has company for under the next
 * share of its time. Every model has a few, so they need a larger share of a step. */
#define SMALL_GRID_PERCENT 50
#define CROWDED_PERCENT 25
#define NOTABLE_KERNEL_PERCENT 15
/* Four schedulers, and four cycles for a result: so many warps keep a multiprocessor's units busy.
 */
#define SATURATING_WARPS 16
/* Mixed precision and attention cannot do without some casts and copies. */
#define NOTABLE_CONVERSION_PERCENT 20
/* Precision is worth giving up only for this much of a step. */
#define TRADE_OFF_PERCENT 25
/* With this much of the GPU's time in graphs, it is worth another run to see inside them. */
#define CLOSED_GRAPHS_PERCENT 25
/* A program that forgets to wait does so nearly always. Fewer may be downloads that it skips. */
#define UNAWAITED_PERCENT 75
/* Taking pages back from the GPU holds the host for longer than Python takes between two calls. */
#define HOST_TURN_NS (400 * US)
/* Page faults move this many bytes a second. On an H200 they moved 5 to 7 GB. */
#define SLOWEST_FAULTS INT64_C(1000000000)
#define USUAL_FAULTS INT64_C(5000000000)
#define QUICKEST_FAULTS INT64_C(15000000000)
/* A cold cache or a clock that has dropped does not make a launch take this much of another. */
#define MIGRATING_PERCENT 150
/* Launches that all fault differ too, but the first does not take this much of the others' mean. */
#define FETCHED_ONCE_PERCENT 125

/* With this much of the time in collectives not matched, their waiting is not known. Less is the
 * edge of a window. */
#define UNSPLIT_PERCENT 25
/* A straggler's own work is longer than the median rank's by this share of its steady state. */
#define STRAGGLER_PERCENT 5
/* A place is named if it has this much of the straggler's loss. */
#define ONE_PLACE_PERCENT 25
/* A trace that is cut short still stands for its rank if it covers this much of another's time. */
#define NEARLY_WHOLE_PERCENT 95
/* Ranks left a gap together if their ends differ by less than this share of what their lengths do.
 * After host code that began together, the two are equal. */
#define TOGETHER_PERCENT 50
/* Less waiting than this in the turns compared may be chance. */
#define MEETING_NS MS

/* Between traces, the times of more launches than this are rounded, to keep memory bounded. */
#define EXACT_LAUNCHES 1000000

/* The verdict. A loop that runs this long is what the program is for, whatever start-up took. */
#define LONG_LOOP_NS (200 * MS)
#define BOUND_PERCENT 50
#define GPU_BOUND_PERCENT 60
#define COPY_BOUND_PERCENT 40
#define WAIT_BOUND_PERCENT 20

#endif
