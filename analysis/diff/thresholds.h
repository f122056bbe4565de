/* The thresholds of a diff, with reasons. Each is a share, not a percentage. */
#ifndef SYNCPROF_DIFF_THRESHOLDS_H
#define SYNCPROF_DIFF_THRESHOLDS_H

/* A corrected p-value under this is not noise. */
#define SIGNIFICANT_P 0.05
/* Runs made minutes apart drift by this much, steadily enough to pass any test. */
#define LEAST_CHANGE 0.02
/* Sides that are this far apart are not about the same, even if noise could have done it. */
#define UNSURE_CHANGE 0.05
/* A time under this share of its stage's is not tested: each test makes the others stricter. */
#define LEAST_SIZE 0.001
/* With one run a side a time may be noise, where a count is not, so it ranks lower. */
#define UNCONFIRMED_WEIGHT 0.25
/* Work queues side by side, so its queue time is no time of the program's. */
#define QUEUE_WEIGHT 0.01

/* A wait has moved if one call lost, and another gained, this much of its time on the same work. */
#define MOVED_SHARE 0.25
/* If that is this much of what the first lost, there is no more to say about the first. */
#define WHOLLY_MOVED_SHARE 0.75
/* It has merely moved if that cost less than this share of the time that moved. */
#define FREE_MOVE_SHARE 0.05

/* The verdict names a cause that explains this much of the change. */
#define MAIN_CAUSE_SHARE 0.1
/* A count that moved by less than this is not why its calls' time did. */
#define BARELY_MOVED 0.02

/* Times that the program does not decide, all off by this much, are the host's doing. */
#define HOST_DRIFT 0.05
/* Scaling a steady state by more than this is worth a warning. */
#define SHIFTED_SHARE 0.01
/* A kernel with more of its launches than this in another stage was moved by the program. */
#define LARGEST_SHIFT 0.5
/* Calls of one kind that can cross its end though no launch does. */
#define CALLS_AT_AN_EDGE 2
/* Repeats of one program launch at least this share of what the longest of them does. */
#define ALIKE_RUNS_SHARE 0.9
/* If this many kernels, and no others, all changed their counts alike, the run's length changed. */
#define KERNELS_OF_A_LOOP 3
/* A wait outside the range in fewer steps than this is the loop's end, or a log line. */
#define IN_MOST_STEPS 0.5

/* Of fewer steps, one that is a little odd decides both their median and their means. */
#define FEWEST_TYPICAL_STEPS 5
/* Loops at two levels differ at least twofold in their launches. */
#define SAME_LEVEL_SHARE 0.6
/* Steps do the same work if kernels that they launch as often have this much of one side's time. */
#define KEPT_WORK_SHARE 0.5
/* With N times fewer steps of N times the batch, a step's work grows by about N to a power between
 * these: under 1, since a larger batch fills the GPU better. */
#define LEAST_BATCH_POWER 0.4
#define MOST_BATCH_POWER 1.25
/* If a step copies this much, it is the batch and no mere scalar. */
#define LEAST_BATCH_BYTES 65536
/* What comes every few steps is cut at another point in each run, by up to one turn in each. */
#define RAGGED_TURNS 2
/* A cause that the step's time does not bear out still ranks by its own size, after the others. */
#define UNFELT_WEIGHT 0.01
/* A change is mostly at one line, or in one stage, if that has this much of it. */
#define MOSTLY_SHARE 0.5

/* A rank that began this long after another had ended is of another run. Hosts' clocks differ. */
#define RANKS_APART_NS (2 * SECOND)
#define HOSTS_APART_NS (60 * SECOND)

#endif
