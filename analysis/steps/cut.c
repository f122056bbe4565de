/* A marker can lie anywhere in a loop's body. This finds where the body starts, and each turn. */
#include "analysis/steps/turns.h"

bool follows_break(const struct beats *beats, const struct step_source *source, uint32_t beat)
{
    const struct call *call = beat_call(beats, beat), *before = beat_call(beats, beat - 1);
    return (beats->by_thread && call->thread != before->thread) ||
           ((source->recorded->count > 1 || beats->bursts) &&
            spans_start_at(source->recorded, call->start_ns) > before->start_ns);
}

bool opens_in_mid_run(const struct step_source *source, int64_t time_ns)
{
    int64_t opened_ns = spans_start_at(source->recorded, time_ns);
    if (!source->has_ragged_start || !opened_ns)
        return false;
    if (spans_within(source->recorded, 0, opened_ns))
        return true;
    EACH_CALL(source->trace, call)
        if (call->start_ns > time_ns || (call->kind == KIND_SETUP && is_real_setup(call)))
            return call->start_ns > time_ns;
    return true;
}

/* How much a beat looks like a body's first. Any sign of it outweighs any pause before it. */
static double looks_first(const struct beats *beats, uint32_t beat)
{
    const struct trace *trace = beats->trace;
    const struct call *call = beat_call(beats, beat), *before = beat_call(beats, beat - 1);
    if (call->marks & ENDS_COPY)
        return -1;
    const struct source *line = &place_at(trace, call->place)->source;
    const struct source *last = &place_at(trace, before->place)->source;
    bool jumps_back = line->line && line->line < last->line &&
                      strcmp(line->function, last->function) == 0 &&
                      strcmp(line->path, last->path) == 0;
    bool feeds = beat_sign(beats, beat)->traits & ~beat_sign(beats, beat - 1)->traits & SIGN_FEEDS;
    bool follows_wait = beat_sign(beats, beat - 1)->traits & ~beat_sign(beats, beat)->traits &
                        (SIGN_WAITS | SIGN_OPTIMIZER);
    double gap_ns = (double)or_zero(gap_before_ns(beats, beat));
    return 2 * (jumps_back + feeds) + follows_wait + gap_ns / (gap_ns + MS);
}

/* The body's first part comes before the first marker, and its last part after the last. Gives the
 * beat of the typical turn at which the next body starts, which may be the next marker. */
static uint32_t find_start(const struct loop *loop, const struct beats *beats,
                           const struct step_source *source)
{
    uint32_t first = loop->marker->beats[0], last = loop->marker->beats[loop->marker->count - 1];
    uint32_t start = loop->to;
    int64_t votes = 0, most_votes = INT64_MIN;
    double best_looks = 0;
    for (uint32_t i = loop->from + 1; i <= loop->to; i++) {
        const struct sign *sign = beat_sign(beats, i - 1);
        if (loop->roles[beats->signs[i - 1]] && !source->has_ragged_start)
            votes += sign->beats[0] < first ? -1 : 1;
        if (loop->roles[beats->signs[i - 1]] && !source->has_ragged_end)
            votes += sign->beats[sign->count - 1] > last ? 1 : -1;
        double looks = votes < most_votes ? 0 : looks_first(beats, i);
        if (votes > most_votes || (votes == most_votes && looks > best_looks)) {
            most_votes = votes;
            best_looks = looks;
            start = i;
        }
    }
    return start;
}

/* One side of the marker, in the typical turn. */
struct reach {
    int direction;
    uint32_t marker, length; /* that turn's, and how many beats lie on this side of it */
    uint32_t *distances;     /* of each sign that comes once, on this side; or 0 */
    uint32_t farthest;
};

static struct reach reach_of(const struct loop *loop, const struct beats *beats, int direction,
                             uint32_t marker, uint32_t length)
{
    struct reach reach = {direction, marker, length,
                          allocate_array(beats->sign_count, sizeof(uint32_t)), 0};
    for (uint32_t distance = 1; distance <= length; distance++) {
        uint32_t sign = beats->signs[marker + (int64_t)direction * distance];
        if (loop->roles[sign] == ROLE_ONCE && !reach.distances[sign])
            reach.farthest = reach.distances[sign] = distance;
    }
    return reach;
}

/* How many of the `room` beats on one side of a marker are of its turn: up to the farthest sign
 * that comes once, and beyond that as many as the typical turn has from the same lines. */
static uint32_t extent_of(const struct reach *reach, const struct loop *loop,
                          const struct beats *beats, uint32_t marker, uint32_t room)
{
    const int64_t way = reach->direction;
    uint32_t extent = 0, distance = 0;
    for (uint32_t i = 1; i <= room && distance < reach->farthest; i++) {
        if (reach->distances[beats->signs[marker + way * i]] > distance) {
            distance = reach->distances[beats->signs[marker + way * i]];
            extent = i;
        }
    }
    for (; distance < reach->length && extent < room; distance++, extent++) {
        uint32_t beat = (uint32_t)(marker + way * (extent + 1));
        const struct sign *expected =
            beat_sign(beats, (uint32_t)(reach->marker + way * (distance + 1)));
        const struct sign *sign = beat_sign(beats, beat);
        bool is_variant =
            sign->place == expected->place && (sign->traits & expected->traits & SIGN_LAUNCH);
        if (!loop->roles[beats->signs[beat]] && !is_variant)
            break;
    }
    return extent;
}

static bool is_broken(const struct beats *beats, const struct step_source *source, struct turn turn)
{
    bool has_breaks = beats->by_thread || source->recorded->count > 1 || beats->bursts;
    for (uint32_t i = turn.from + 1; has_breaks && i < turn.to; i++)
        if (follows_break(beats, source, i))
            return true;
    return false;
}

static bool is_cold(const struct beats *beats, struct turn turn)
{
    for (uint32_t i = turn.from; i < turn.to; i++)
        if (beat_call(beats, i)->tags & TAG_FIRST)
            return true;
    return false;
}

/* How many of the `room` beats on one side of a marker are in its burst. */
static uint32_t room_in_burst(const struct beats *beats, uint32_t marker, int64_t way,
                              uint32_t room)
{
    uint32_t far = (uint32_t)(marker + way * room);
    if (!spans_pause(beats, way < 0 ? far : marker, way < 0 ? marker : far))
        return room;
    uint32_t inside = 0;
    for (uint32_t at = way < 0 ? marker - 1 : marker;
         inside < room && !spans_pause(beats, at, at + 1); at = (uint32_t)(at + way))
        inside++;
    return inside;
}

struct turns turns_of_loop(const struct loop *loop, const struct beats *beats,
                           const struct step_source *source)
{
    const struct sign *marker = loop->marker;
    uint32_t start = find_start(loop, beats, source);
    struct reach head = reach_of(loop, beats, -1, loop->to, loop->to - start);
    struct reach tail = reach_of(loop, beats, 1, loop->from, start - loop->from - 1);
    uint32_t *seen = allocate_array(beats->sign_count, sizeof *seen);
    struct turns turns = {0};
    for (uint32_t i = 0, taken = 0; i < marker->count; i++) {
        uint32_t at = marker->beats[i];
        uint32_t next = i + 1 < marker->count ? marker->beats[i + 1] : beats->count;
        uint32_t before = room_in_burst(beats, at, -1, at - taken);
        uint32_t after = room_in_burst(beats, at, 1, next - at - 1);
        struct turn turn = {at - extent_of(&head, loop, beats, at, before),
                            at + 1 + extent_of(&tail, loop, beats, at, after), NONE};
        taken = turn.to;
        uint32_t signs = loop_signs_in(loop, beats, turn.from, turn.to, seen);
        bool is_first =
            turn.from ? spans_pause(beats, turn.from - 1, turn.from) : source->has_ragged_start;
        bool is_last = turn.to < beats->count ? spans_pause(beats, turn.to - 1, turn.to)
                                              : source->has_ragged_end;
        bool is_cut =
            (is_first && at - turn.from < head.length) || (is_last && turn.to - at <= tail.length);
        bool is_whole =
            reaches(signs, WHOLE_PERCENT, loop->usual_signs) ||
            (reaches(signs, WHOLE_COLD_PERCENT, loop->usual_signs) && is_cold(beats, turn));
        if (is_whole && !is_cut && !is_broken(beats, source, turn))
            turns_add(&turns, turn);
    }
    free(seen);
    free(head.distances);
    free(tail.distances);
    return turns;
}
