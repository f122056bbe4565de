#include "analysis/study/busy_lanes.h"

void busy_lanes_start(struct busy_lanes *busy, const struct trace *trace)
{
    uint32_t lanes = trace->lanes.count;
    *busy = (struct busy_lanes){.trace = trace,
                                .oldest = allocate_array(lanes, sizeof(uint32_t)),
                                .list = allocate_array(lanes, sizeof(uint32_t)),
                                .places = allocate_array(lanes, sizeof(uint32_t)),
                                .idled = allocate_array(lanes, sizeof(struct keyed))};
    for (uint32_t lane = 0; lane < lanes; lane++) {
        busy->oldest[lane] = NONE;
        levels_occupy(&busy->ends, lane, INT64_MAX);
    }
}

bool busy_lanes_add(struct busy_lanes *busy, const struct call *work)
{
    if (busy->oldest[work->lane] != NONE)
        return false;
    busy->oldest[work->lane] = (uint32_t)(work - busy->trace->calls);
    busy->places[work->lane] = busy->count;
    busy->list[busy->count++] = work->lane;
    levels_occupy(&busy->ends, work->lane, gpu_end_ns(work));
    return true;
}

/* The list's order decides between kernels that end together, so gaps are filled from the front. */
static void close_gaps(struct busy_lanes *busy)
{
    order_sort(busy->idled, busy->idled_count);
    for (uint32_t i = 0; i < busy->idled_count; i++) {
        uint32_t place = (uint32_t)busy->idled[i].key;
        while (place < busy->count && busy->oldest[busy->list[place]] == NONE) {
            busy->list[place] = busy->list[--busy->count];
            busy->places[busy->list[place]] = place;
        }
    }
}

void busy_lanes_advance(struct busy_lanes *busy, const struct call *now)
{
    const struct call *calls = busy->trace->calls;
    busy->idled_count = 0;
    for (size_t lane = 0;
         (lane = levels_first_free(&busy->ends, lane, now->start_ns)) < busy->ends.count; lane++) {
        uint32_t *oldest = &busy->oldest[lane];
        while (*oldest < now - calls &&
               (!is_on_gpu(&calls[*oldest]) || gpu_end_ns(&calls[*oldest]) <= now->start_ns))
            *oldest = calls[*oldest].next_in_lane;
        if (*oldest >= now - calls) {
            *oldest = NONE;
            busy->idled[busy->idled_count++] =
                (struct keyed){.key = busy->places[lane], .index = (uint32_t)lane};
        }
        levels_occupy(&busy->ends, lane, *oldest == NONE ? INT64_MAX : gpu_end_ns(&calls[*oldest]));
    }
    close_gaps(busy);
}

void busy_lanes_release(struct busy_lanes *busy)
{
    free(busy->oldest);
    free(busy->list);
    free(busy->places);
    free(busy->idled);
    levels_clear(&busy->ends);
}
