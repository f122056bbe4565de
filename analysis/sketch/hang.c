#include "analysis/sketch/hang.h"

struct stream {
    struct backlog backlog;
    uint32_t source; /* of its first */
};

static void add_end(struct hang *hang, struct loose_end end)
{
    end.stretch.to_ns = most(end.stretch.to_ns, end.stretch.from_ns);
    hang->ends = make_room(hang->ends, hang->count, sizeof end);
    hang->ends[hang->count++] = end;
}

struct hang hang_find(const struct study *study, const struct process *process)
{
    const struct trace *trace = study->trace;
    bool shows_pending = !process->complete && !study->timeless;
    struct hang hang = {.until_ns = shows_pending ? trace->open_until_ns : study->phases.end_ns};
    struct stream *streams = allocate_array(trace->lanes.count, sizeof *streams);
    struct call_cursor cursor = {0};
    uint32_t added = trace->call_count;
    for (const struct call *call; (call = next_call_or_pending(trace, &cursor));) {
        bool is_pending = call->marks & PENDING;
        if (is_pending && !shows_pending)
            continue;
        uint32_t source = is_pending ? added++ : (uint32_t)(call - trace->calls);
        struct stretch stretch = {call->start_ns, call_end_ns(call, hang.until_ns)};
        if (is_pending || never_returned(call))
            add_end(&hang, (struct loose_end){call, source, stretch, false});
        backlog_note(&streams[call->lane].backlog, call, true);
        if (streams[call->lane].backlog.first == call)
            streams[call->lane].source = source;
    }
    for (const struct stream *each = streams; each < streams + trace->lanes.count; each++) {
        struct stretch stretch = {each->backlog.from_ns, hang.until_ns};
        if (each->backlog.first)
            add_end(&hang, (struct loose_end){each->backlog.first, each->source, stretch, true});
    }
    free(streams);
    return hang;
}

void hang_release(struct hang *hang)
{
    free(hang->ends);
}
