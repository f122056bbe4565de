/* How much a timeline shows. */
#ifndef SYNCPROF_SKETCH_TUNING_H
#define SYNCPROF_SKETCH_TUNING_H

/* A timeline with more rows than these no longer fits a screen. The rest share the last row. */
#define MOST_THREAD_TRACKS 6
#define MOST_STREAM_TRACKS 12
#define MOST_RANGE_TRACKS 5
/* For the branches of graphs: below one stream, and in all. */
#define MOST_BRANCH_TRACKS 4
#define MOST_NODE_TRACKS 16
/* Of the work that a call waited for, so many names still fit a line or two of its details. */
#define WORK_NAMED 3

/* Few bars are smaller, so a first try with this many bytes for each leaves little room unused. */
#define USUAL_BAR_BYTES 36
/* A track's summary is no finer than this: a few blocks to a pixel, with the whole run in view. */
#define MOST_BLOCKS 4096
/* On each side of each end of a moment. That is several steps of a large model. */
#define MOST_CALLS_AROUND 5000
/* Of more pauses in the recording than these, only those that are wide enough to see are shown. */
#define MOST_PAUSES 1000
/* A call is drawn on the host and on the GPU, and there are ranges and clock reads too. */
#define BARS_PER_CALL 3
/* A step's close-up is sized by what begins in it. This is for what began earlier, and goes on. */
#define STRADDLING_BARS 64

/* A plot of steps has no more bars than this, so that on a laptop each is wide enough to point at.
 */
#define MOST_STEP_BARS 500
/* In sharing out the room, the steps of that plot count as so many moments. */
#define MOMENTS_PER_PLOT 8

/* A short call means little by itself, so its view takes in this many on either side, */
#define NEIGHBOURS_IN_VIEW 10
/* unless they are so far away that it would shrink to nothing. */
#define FARTHEST_NEIGHBOUR_NS (500 * US)
/* Around a long one, the margin is its length over this. */
#define MARGINS_PER_LENGTH 3

/* A stopwatch gets to its first launch within this many calls. Looking no further saves time. */
#define CALLS_BEFORE_WORK 100

/* Each process with a timeline is read a second time, and takes a share of the room. */
#define USUAL_SKETCHES 8
#define MOST_SKETCHES 24 /* if findings are about so many */
/* Only so many findings, or causes, get a moment: each takes a share of the exact calls. */
#define MOST_MOMENTS 100

#endif
