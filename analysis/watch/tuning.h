/* The bounds and thresholds of `watch`, with reasons. */
#ifndef SYNCPROF_WATCH_TUNING_H
#define SYNCPROF_WATCH_TUNING_H

#include "analysis/support/measure.h"
#include "format/trace.h"

#define MIB (INT64_C(1) << 20)

/* Of one core. What it has not used is saved up to the second, so that a burst is told at once. */
#define CPU_PERCENT 10
#define SAVED_CPU_NS (2 * SECOND)
#define LOWEST_PRIORITY 19

/* The latest rows that are held: of one process at most, of all together, and of one at least. The
 * first is a few seconds of a busy PyTorch job. */
#define MOST_HELD_BYTES (32 * MIB)
#define ALL_HELD_BYTES (128 * MIB)
#define LEAST_HELD_BYTES MIB
/* A process's meta rows and its pending ones. A real job has a small part of either. */
#define MOST_FACT_BYTES (32 * MIB)
#define MOST_PENDING 65536
#define MOST_WINDOWS 4096

/* The present is this long, or as much of it as has this part of the bytes that are held. But it
 * has so many steps if they are held, or their median would be noise. */
#define PRESENT_NS (10 * SECOND)
#define PRESENT_ONE_PART_IN 4
#define PRESENT_STEPS 20
/* So often, steps are looked for in all that is held, lest a loop inside a long one pass for it. */
#define WIDE_LOOK_EVERY_NS (60 * SECOND)
/* Nor can one burst of a few steps tell them from a loop inside them, so they are looked for in so
 * many earlier ones too. */
#define CONTEXT_BURSTS 3
/* By then each call of a burst that has closed has a row, or a pending one. */
#define SETTLING_NS ((TRACE_PENDING_AFTER_MS + 50) * MS)
/* After its due end, which the library may be a little late for. */
#define BURST_WRITTEN_NS (SETTLING_NS + 50 * MS)

/* A slowdown is looked for in the last few stretches. Once there is one, those around its start and
 * its end stay among them: the finding wants three before it to be sure. */
#define MOST_STRETCHES 10
#define STRETCHES_BEFORE_SLOWDOWN 3
/* Each has this part of the bytes that are held; or up to the second, to have so many steps. */
#define STRETCH_ONE_PART_IN 8
#define LONG_STRETCH_ONE_PART_IN 3
#define STRETCH_STEPS 8
/* Without bursts a stretch is taken so often. It is half as long, so that two never touch. */
#define STRETCH_EVERY_NS (10 * SECOND)
/* Where it would be dear, they are compared only if the step has lately changed to this much. */
#define CHANGED_STEP_PERCENT 110
/* Or if a burst's 95th percentile is this much of its median, which is the least slowdown. */
#define UNEVEN_STEP_PERCENT 125
#define TREND_POINTS 60

/* What an update may read and study before it skips to the traces' ends: the first, and any other.
 * The first is not spent on what it cannot get through. Starting a study counts as the third. */
#define FIRST_UPDATE_BYTES (512 * MIB)
#define UPDATE_BYTES (96 * MIB)
#define STUDY_BYTES MIB
/* Most kernels, sites and stacks of a file are introduced this early in it. */
#define INTRODUCTION_BYTES (8 * MIB)
/* Rows are written nearly in the order of their ends. So after a skip, so many of them show how
 * late a skipped one can have begun. */
#define LANDING_ROWS 64

/* Without --hang-after: no kernel of a healthy job takes this long, unless its steps do. */
#define HANG_NS (10 * SECOND)
#define HANG_STEPS 5
/* One burst can fall between the launches of a long step. */
#define EMPTY_BURSTS 2
/* A process of this host's name that was never seen may be in another container, so it has died
 * only once its trace has been silent for this long beyond its next burst. */
#define UNSEEN_SILENCE_NS (10 * SECOND)
/* Ranks that have no job in common are of one run if one began within this of the other's end. */
#define LAUNCH_SLACK_NS (60 * SECOND)

/* A folder may hold a data set. It is searched through so often and so far; in between, only the
 * folders that have traces are. */
#define SEARCH_EVERY_NS (10 * SECOND)
#define MOST_SEARCHED_NAMES 50000
/* The rows that say whose trace it is are among so many. */
#define OPENING_ROWS 64

#endif
