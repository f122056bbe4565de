/* Audits each pair of events whose elapsed time the program asks for. */
#include "analysis/tables/timers.h"

/* Running totals. Those at the two records tell what was issued between them. */
struct issued {
    int64_t exec_ns, computing_ns, end_ns;
    const struct call *last;
};

struct record {
    const struct call *call;
    int64_t reached_ns;
    int64_t lane_exec_ns;
    struct issued all;
    const struct call *next_work;
};

struct auditor {
    struct map *timers;
    const struct study *study;
    struct record *records;
    uint32_t recorded, without_work; /* the records from this one on have had no work after them */
    struct issued all, *lanes;
};

static void issue(struct issued *issued, const struct call *call)
{
    add_capped(&issued->exec_ns, call->exec_ns);
    add_capped(&issued->computing_ns, is_launch(call) ? call->exec_ns : 0);
    issued->end_ns = most(issued->end_ns, gpu_end_ns(call));
    issued->last = call;
}

/* Events that time one stream's work rightly miss that of others. They are on the wrong stream if
 * theirs had next to none of the work, and they did not wait for the rest. */
static int64_t missed_ns(const struct record *start, const struct record *stop, int64_t read_ns)
{
    int64_t all_ns = stop->all.exec_ns - start->all.exec_ns;
    int64_t in_lane_ns = stop->lane_exec_ns - start->lane_exec_ns;
    if (in_lane_ns > 0) /* then copies elsewhere are a prefetch, and no part of what is timed */
        all_ns = stop->all.computing_ns - start->all.computing_ns;
    if (start->call->lane != stop->call->lane || reaches(in_lane_ns, SPOILED_PERCENT, all_ns))
        return 0;
    int64_t right_ns = least(stop->all.end_ns - start->next_work->gpu_start_ns, all_ns);
    return reaches(right_ns - read_ns, BOUND_PERCENT, right_ns) ? right_ns - read_ns : 0;
}

static void audit_pair(struct auditor *auditor, const struct call *call)
{
    const struct study *study = auditor->study;
    if (call->record == NONE || call->since >= call->record || call->read_ns == UNMEASURED ||
        call->read_ns > LONGEST_STUDIED_NS || !(call->marks & SELECTED))
        return;
    const struct record *start = &auditor->records[call->since];
    const struct record *stop = &auditor->records[call->record];
    if (stop->all.last == start->all.last ||
        !is_recorded_between(study, start->call->start_ns, call->start_ns))
        return;
    struct readings reading = {.count = 1, .read_ns = call->read_ns};
    /* Loading a kernel shows in the reading if the GPU had reached the start by then. */
    reading.startup_ns = least(
        spans_within(&study->startup, start->reached_ns, stop->call->start_ns), call->read_ns);
    reading.error_ns = reading.running_ns = missed_ns(start, stop, call->read_ns);
    reading.own_ns = reading.read_ns - reading.startup_ns + reading.running_ns;

    const uint32_t places[] = {start->call->place, stop->call->place};
    struct timer *timer = timers_find(auditor->timers, study->trace, "events", places,
                                      start->call->range, stop->all.last);
    timer->uses_events = true;
    /* No user makes both records and reads them on one line of Python, or makes one on a thread
     * that runs none of their code, as DDP does in the backward pass. */
    const struct place *place = place_at(study->trace, call->place);
    bool is_borrowed = (stop->call->tags & TAG_BORROWED) && stop->call->thread != call->thread;
    timer->in_library = place->cell && !place->native &&
                        (is_borrowed || (places[0] == call->place && places[1] == call->place));
    timer_add(timer, &reading, start->call->start_ns);
    if (reading.running_ns) {
        timer->event_stream = lane_at(study->trace, stop->call->lane)->stream;
        timer->work_stream = lane_at(study->trace, stop->all.last->lane)->stream;
    }
}

static void add_event(struct auditor *auditor, const struct call *call)
{
    const struct trace *trace = auditor->study->trace;
    struct issued *lane = &auditor->lanes[call->lane];
    if (has_trait(trace, call, READS_EVENTS)) {
        audit_pair(auditor, call);
    } else if (call->record != NONE && has_trait(trace, call, WAITS_FOR_EVENT)) {
        lane->end_ns = most(lane->end_ns, auditor->records[call->record].reached_ns);
    } else if (call->record != NONE && has_trait(trace, call, RECORDS_EVENT)) {
        auditor->records[call->record] = (struct record){call, most(lane->end_ns, return_ns(call)),
                                                         lane->exec_ns, auditor->all, NULL};
        auditor->recorded = call->record + 1;
    }
}

void timers_add_event_pairs(struct map *timers, const struct study *study)
{
    const struct trace *trace = study->trace;
    if (!trace->record_count || !any_has_traits(trace, READS_EVENTS))
        return;
    struct auditor auditor = {
        .timers = timers,
        .study = study,
        .records = allocate_array(trace->record_count, sizeof(struct record)),
        .lanes = allocate_array(trace->lanes.count, sizeof(struct issued)),
    };
    EACH_CALL(trace, call) {
        if (call->kind == KIND_EVENT && did_run(call))
            add_event(&auditor, call);
        if (!is_timed_work(call))
            continue;
        issue(&auditor.all, call);
        issue(&auditor.lanes[call->lane], call);
        while (auditor.without_work < auditor.recorded)
            auditor.records[auditor.without_work++].next_work = call;
    }
    free(auditor.records);
    free(auditor.lanes);
}
