#include "analysis/sketch/hang.h"

#include "analysis/timeline/backlog.h"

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

static void note_call(struct hang *hang, struct stream *stream, const struct call *call,
                      uint32_t source, unsigned tags)
{
    bool is_stuck = never_returned(call, tags);
    struct stretch stretch = {call->start_ns, is_stuck ? hang->extras->end_ns : return_ns(call)};
    if (is_stuck || (tags & TAG_PENDING))
        add_end(hang, (struct loose_end){call, source, stretch, false});
    backlog_note(&stream->backlog, call, tags, true);
    if (stream->backlog.first == call)
        stream->source = source;
}

struct hang hang_find(const struct trace *trace, const struct extras *extras)
{
    struct hang hang = {.extras = extras};
    struct stream *streams = allocate_array(trace->lanes.count, sizeof *streams);
    const struct call *pending = map_first(&extras->pending);
    for (uint32_t i = trace->first_started, added = trace->call_count;
         pending || i < trace->call_count;) {
        if (pending && (i == trace->call_count || pending->start_ns < trace->calls[i].start_ns)) {
            note_call(&hang, &streams[pending->lane], pending, added++,
                      pending->tags | TAG_PENDING);
            pending = map_next(pending);
        } else {
            const struct call *call = &trace->calls[i];
            note_call(&hang, &streams[call->lane], call, i++, call->tags);
        }
    }
    for (const struct stream *each = streams; each < streams + trace->lanes.count; each++) {
        struct stretch stretch = {each->backlog.from_ns, extras->end_ns};
        if (each->backlog.first)
            add_end(&hang, (struct loose_end){each->backlog.first, each->source, stretch, true});
    }
    free(streams);
    return hang;
}

struct stretch hang_range_stretch(const struct hang *hang, const struct range *range)
{
    const struct extras *extras = hang->extras;
    bool is_open = extras->range_row_count && (extras_of_range(extras, range)->tags & TAG_PENDING);
    return (struct stretch){range->start_ns,
                            most(range->start_ns + range->host_ns, is_open ? extras->end_ns : 0)};
}

void hang_release(struct hang *hang)
{
    free(hang->ends);
}
