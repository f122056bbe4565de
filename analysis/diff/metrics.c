#include "analysis/diff/metrics.h"

const struct measure_info measures[SHOWN_MEASURES] = {
    [MEASURE_COUNT] = {"count", "count", "count", UNIT_COUNT},
    [MEASURE_TIME] = {"time_ns", "host_time", "host time", UNIT_NS},
    [MEASURE_OWN] = {"own_ns", "own_work", "own work", UNIT_NS},
    [MEASURE_HOST] = {"host_code_ns", "host_code", "host code", UNIT_NS},
    [MEASURE_OVERHEAD] = {"launch_overhead_ns", "launch_overhead", "launch overhead", UNIT_NS},
    [MEASURE_WAITING] = {"waiting_ns", "waiting", "waiting", UNIT_NS},
    [MEASURE_QUEUE] = {"mean_queue_ns", "queue", "queue time", UNIT_NS},
    [MEASURE_EXEC] = {"exec_ns", "execution", "execution", UNIT_NS},
    [MEASURE_IDLE] = {"idle_after_ns", "idle_after", "GPU idle after it", UNIT_NS},
    [MEASURE_BYTES] = {"bytes", "bytes", "bytes", UNIT_BYTES},
    [MEASURE_OVERLAP] = {"overlap_ns", "overlap", "overlap", UNIT_NS},
};

#define HAS(measure) (1U << MEASURE_##measure)
#define WORK (HAS(COUNT) | HAS(OVERHEAD) | HAS(QUEUE) | HAS(EXEC))

const struct subject_info subjects[SUBJECT_COUNT] = {
    [SUBJECT_TOTAL] = {"totals", 0},
    [SUBJECT_KERNEL] = {"kernels", WORK},
    [SUBJECT_COPY] = {"copies", WORK | HAS(BYTES)},
    [SUBJECT_NODE] = {"nodes", HAS(COUNT) | HAS(EXEC)},
    [SUBJECT_WAIT] = {"waits", HAS(COUNT) | HAS(OVERHEAD) | HAS(WAITING) | HAS(IDLE)},
    [SUBJECT_CALL] = {"other_calls", HAS(COUNT) | HAS(OVERHEAD)},
    [SUBJECT_SITE] = {"sites", WORK | HAS(HOST) | HAS(WAITING)},
    [SUBJECT_RANGE] = {"ranges", WORK | HAS(TIME) | HAS(WAITING)},
    [SUBJECT_RANK] = {"ranks", HAS(TIME) | HAS(OWN)},
    [SUBJECT_STRUCTURE] = {"structure", 0},
};

const struct total_info totals[TOTAL_COUNT] = {
    [TOTAL_WALL] = {"wall", "Wall time", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_WARMUP] = {"warmup", "Start-up and warm-up", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_BEFORE_CUDA] = {"before_cuda", "  Before the first CUDA call", MEASURE_TIME, true,
                           IN_BOTH},
    [TOTAL_AFTER_GPU] = {"after_gpu", "  After the last GPU work", MEASURE_TIME, true, IN_BOTH},
    [TOTAL_AROUND] = {"around_loop", "Work before and after the loop", MEASURE_TIME, true,
                      IN_STEPS},
    [TOTAL_TEARDOWN] = {"teardown", "Teardown", MEASURE_TIME, true, IN_STEPS},
    [TOTAL_STEADY] = {"steady", "Steady state", MEASURE_TIME, false, IN_SUMS},
    [TOTAL_STEP] = {"step", "Typical step", MEASURE_TIME, false, IN_STEPS},
    [TOTAL_HOST] = {"host_code", "  Host code", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_LAUNCH] = {"launch_overhead", "  Launch overhead", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_WAITING] = {"waiting", "  Waiting for the GPU", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_TRANSFERS] = {"transfers", "  Transfers", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_ALLOCATION] = {"allocation", "  Allocation", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_PROFILER] = {"profiler", "  Profiler", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_GPU_BUSY] = {"gpu_busy", "GPU busy", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_GPU_IDLE] = {"gpu_idle", "GPU idle", MEASURE_TIME, false, IN_BOTH},
    [TOTAL_LAUNCHES] = {"launches", "Launches", MEASURE_COUNT, false, IN_BOTH},
    [TOTAL_COPIES] = {"copies", "Copies and memsets", MEASURE_COUNT, true, IN_BOTH},
    [TOTAL_BYTES] = {"bytes", "Bytes to and from the GPU", MEASURE_BYTES, true, IN_BOTH},
    [TOTAL_WAITS] = {"waits", "Waits", MEASURE_COUNT, false, IN_BOTH},
    [TOTAL_ALLOCATIONS] = {"allocations", "Allocations and frees", MEASURE_COUNT, true, IN_BOTH},
    [TOTAL_MEAN_STEP] = {"mean_step", "Mean step, all included", MEASURE_TIME, true, IN_STEPS},
    [TOTAL_SLOW] = {"slow_steps", "  Lost in slow steps", MEASURE_TIME, true, IN_STEPS},
    [TOTAL_BETWEEN] = {"between_steps", "  Work between steps", MEASURE_TIME, true, IN_STEPS},
    [TOTAL_OUTSIDE] = {"outside", "Time outside the range", MEASURE_TIME, true, IN_SUMS},
};
