/* Loops nest: layer, batch, step, epoch. This starts inside and goes out until a turn is a step. */
#include "analysis/steps/loop.h"

#include "analysis/steps/steps.h"
#include "analysis/support/quantile.h"

/* A loop around another, as one of its signs shows it. */
struct outer {
    const struct sign *marker;
    uint32_t count;
    int64_t inner_turns; /* in a median turn */
    bool is_periodic;
};

static struct outer outer_marked_by(const struct loop *inner, const struct sign *sign)
{
    const struct sign *marker = inner->marker;
    uint32_t *turns = allocate_array(sign->count, sizeof *turns);
    int64_t *lengths = allocate_array(sign->count, sizeof *lengths);
    uint32_t count = 0, low = 0, apart = 0;
    for (uint32_t i = 0; i < sign->count; i++) {
        for (uint32_t high = marker->count; low < high;) {
            uint32_t middle = low + (high - low) / 2;
            if (marker->beats[middle] < sign->beats[i])
                low = middle + 1;
            else
                high = middle;
        }
        if (count && turns[count - 1] == low)
            continue;
        if (count)
            apart += (lengths[count - 1] = low - turns[count - 1]) > 1;
        turns[count++] = low;
    }
    struct outer outer = {0};
    /* A sign that keeps coming in neighbouring turns is a kernel for some shapes. */
    if (count >= FEWEST_TURNS && reaches(apart, PERIODIC_PERCENT, count - 1) &&
        reaches(turns[count - 1] - turns[0], MARKED_PERCENT, marker->count))
        outer = (struct outer){sign, count, rank_median((struct ranked){lengths, NULL, count - 1}),
                               period_of(turns, count)};
    free(lengths);
    free(turns);
    return outer;
}

/* The nearest: the one with the most turns, and of its signs the one that comes least often. */
static struct outer find_outer(const struct loop *inner, const struct beats *beats)
{
    struct outer best = {0};
    for (uint32_t i = 0; i < beats->sign_count; i++) {
        const struct sign *sign = &beats->sign_list[i];
        if (inner->roles[i] || sign->count < FEWEST_TURNS || sign->count < best.count)
            continue;
        struct outer outer = outer_marked_by(inner, sign);
        if (!outer.marker || !(outer.is_periodic || (sign->traits & (SIGN_WAITS | SIGN_FEEDS))))
            continue;
        if (!best.marker || (outer.count > best.count && outer.inner_turns < best.inner_turns) ||
            (outer.inner_turns <= best.inner_turns && outer.count + 1 >= best.count &&
             sign->count - outer.count < best.marker->count - best.count))
            best = outer;
    }
    return best;
}

/* What a typical turn shows of where it comes from. */
struct body {
    uint32_t place;
    bool is_one_call; /* of Python, into a library */
    bool is_in_model; /* by the names of its functions */
    bool is_timed;    /* the program reads a clock in it */
    bool turns_back;  /* it has a forward and a backward pass */
    bool has_layers;
};

static bool is_of_model(const char *function)
{
    static const char *const words[] = {"forward", "__call__", "layer", "attention", NULL};
    return has_any(function, words) && !strcasestr(function, "player");
}

static bool reads_clock_in(const struct trace *trace, int64_t from_ns, int64_t to_ns)
{
    for (uint32_t i = 0; i < trace->read_count; i++)
        if (trace->reads[i].start_ns > from_ns && trace->reads[i].start_ns < to_ns)
            return true;
    return false;
}

static struct body body_of(const struct loop *loop, const struct beats *beats)
{
    const struct trace *trace = beats->trace;
    struct body body = {.place = loop->marker->place, .is_one_call = trace->python};
    uint32_t launches = 0, backward = 0, in_model = 0;
    for (uint32_t i = loop->from; i < loop->to; i++) {
        const struct sign *sign = beat_sign(beats, i);
        body.is_one_call &= sign->place == body.place;
        /* Where lines cannot be told apart, reading a result shows that the call had returned. */
        body.is_one_call &= !trace->by_torch || !(sign->traits & SIGN_WAITS);
        launches += !!(sign->traits & SIGN_LAUNCH);
        backward += !!(sign->traits & SIGN_BACKWARD);
        in_model += is_of_model(function_of(trace, sign->place));
    }
    body.is_in_model = in_model == loop->to - loop->from;
    body.turns_back = backward && backward < launches;
    body.has_layers = loop->to - loop->from > LARGEST_LAYER;
    body.is_timed = reads_clock_in(trace, beat_call(beats, loop->from)->start_ns,
                                   beat_call(beats, loop->to)->start_ns);
    return body;
}

/* No layer does any of these. */
static bool is_whole_pass(const struct loop *loop, const struct body *body)
{
    return (loop->traits & (SIGN_OPTIMIZER | SIGN_FEEDS | SIGN_PICKS | SIGN_CALLBACK)) ||
           body->turns_back || body->is_timed;
}

/* A model has an input before its layers, where a check on a solver only follows its steps. */
static bool has_prologue(const struct loop *inner, const struct loop *outer,
                         const struct beats *beats)
{
    for (uint32_t i = 0; i < beats->sign_count; i++) {
        const struct sign *sign = &beats->sign_list[i];
        if (outer->roles[i] && !inner->roles[i] && !(sign->traits & SIGN_WAITS) &&
            sign->beats[0] < inner->marker->beats[0] &&
            sign->beats[sign->count - 1] < inner->marker->beats[inner->marker->count - 1])
            return true;
    }
    return false;
}

static bool launches_more(const struct loop *inner, const struct loop *outer,
                          const struct beats *beats)
{
    for (uint32_t i = 0; i < beats->sign_count; i++)
        if (outer->roles[i] && !inner->roles[i] && (beats->sign_list[i].traits & SIGN_LAUNCH))
            return true;
    return false;
}

static bool is_part(const struct loop *inner, const struct body *body, const struct outer *outer,
                    const struct loop *around, const struct beats *beats)
{
    if (body->is_in_model || (inner->traits & SIGN_BACKWARD))
        return true;
    if (outer->is_periodic && outer->inner_turns <= MOST_STAGES &&
        around->to - around->from > outer->inner_turns * (inner->to - inner->from) + 2)
        return true;
    /* A bare launch for each item, among the other kernels of a step. */
    if (outer->is_periodic && inner->usual_signs == 1 && inner->traits == SIGN_LAUNCH &&
        launches_more(inner, around, beats))
        return true;
    if (outer->inner_turns > MOST_LAYERS || body->has_layers || !outer->is_periodic)
        return false;
    if (body->is_one_call && !(inner->traits & SIGN_GRAPH) &&
        (inner->usual_signs > 1 || outer->inner_turns < FEWEST_BARE_TURNS ||
         outer->marker->place == body->place))
        return true;
    return !(inner->traits & SIGN_WAITS) && has_prologue(inner, around, beats);
}

/* Of the kernels that begin an optimizer's work, the one that comes least often in earnest. */
static const struct sign *optimizer_around(const struct loop *loop, const struct beats *beats)
{
    const struct sign *best = NULL, *marker = loop->marker;
    for (const struct sign *sign = beats->sign_list; sign < beats->sign_list + beats->sign_count;
         sign++) {
        if (!(sign->traits & SIGN_OPTIMIZER) || sign->count < FEWEST_TURNS ||
            sign->count > marker->count || sign->beats[0] > marker->beats[marker->count - 1])
            continue;
        if (!best || 2 * best->count < sign->count ||
            (sign->count < best->count && 2 * sign->count >= best->count))
            best = sign;
    }
    return best;
}

/* Takes one step outwards, if the turns are not yet steps. */
static bool go_out(struct loop *loop, const struct beats *beats, const struct sign **part)
{
    if (loop->traits & SIGN_OPTIMIZER)
        return false;
    struct body body = body_of(loop, beats);
    struct loop around = {0};
    bool goes = false;
    struct outer outer = is_whole_pass(loop, &body) ? (struct outer){0} : find_outer(loop, beats);
    if (outer.marker) {
        around = loop_marked_by(beats, outer.marker);
        goes = is_part(loop, &body, &outer, &around, beats);
    }
    const struct sign *optimizer = goes ? NULL : optimizer_around(loop, beats);
    if (optimizer) {
        loop_replace(&around, loop_marked_by(beats, optimizer));
        goes = reaches((int64_t)around.weight, MAIN_LOOP_PERCENT, (int64_t)loop->weight);
        *part = goes && body.turns_back && loop->marker->count >= 2 * optimizer->count - 1
                    ? loop->marker
                    : NULL;
    }
    goes = goes && around.marker->count <= loop->marker->count && around.marker != loop->marker;
    if (goes)
        loop_replace(loop, around);
    else
        free(around.roles);
    return goes;
}

/* With no loop around them, layers are those of a model that ran once or twice. */
static bool is_of_layers(const struct loop *loop, const struct beats *beats)
{
    struct body body = body_of(loop, beats);
    uint32_t turns = loop->marker->count, length = loop->to - loop->from;
    if (is_whole_pass(loop, &body) || body.has_layers || turns > 2 * MOST_LAYERS)
        return false;
    if ((loop->traits & SIGN_BACKWARD) || (body.is_in_model && turns <= MOST_LAYERS && length > 1))
        return true;
    if (!body.is_one_call)
        return loop->usual_signs == 1 && turns < FEWEST_BARE_TURNS;
    if (turns < FEWEST_BARE_TURNS || (turns <= USUAL_LAYERS && length >= SMALLEST_LAYER))
        return true;
    /* The same call has an embedding or a head too. */
    for (uint32_t i = 0; i < beats->sign_count && length > 1; i++) {
        const struct sign *sign = &beats->sign_list[i];
        if (sign->place == body.place && !loop->roles[i] && (sign->traits & SIGN_LAUNCH) &&
            sign->count < FEWEST_TURNS && sign->count && sign->beats[0] > loop->marker->beats[1])
            return true;
    }
    return false;
}

/* Weights are made or uploaded in a loop, before the program proper begins. */
static bool is_preparation(const struct loop *loop, const struct beats *beats)
{
    uint32_t first = loop->marker->beats[0], last = loop->marker->beats[loop->marker->count - 1];
    uint32_t later_signs = 0;
    for (const struct sign *sign = beats->sign_list; sign < beats->sign_list + beats->sign_count;
         sign++)
        later_signs += (sign->traits & SIGN_LAUNCH) && sign->count && sign->beats[0] > last;
    if (!(loop->traits & SIGN_LAUNCH))
        return later_signs;
    int64_t last_ns = beat_call(beats, last)->start_ns;
    return later_signs > loop->usual_signs && !(loop->traits & SIGN_WAITS) &&
           last_ns - beat_call(beats, first + 1)->start_ns <
               beat_call(beats, beats->count - 1)->start_ns - last_ns;
}

static struct loop heaviest_loop(const struct beats *beats, const struct sign **part)
{
    *part = NULL;
    struct loop loop = loop_innermost(beats);
    if (!loop.marker)
        return loop;
    int levels = MOST_MARKERS_TRIED;
    do
        loop_settle(&loop, beats);
    while (levels-- && go_out(&loop, beats, part));
    return loop;
}

static bool is_main(const struct loop *loop, const struct beats *beats)
{
    return loop->marker && loop->whole_turns + 1 >= FEWEST_TURNS && !is_of_layers(loop, beats) &&
           !is_preparation(loop, beats) &&
           reaches((int64_t)loop->weight, MAIN_LOOP_PERCENT,
                   (int64_t)beats_weight(beats, 0, beats->count));
}

/* Loading a model can take longer than a short run then uses it. So little is left to judge by that
 * a turn must do what no layer does. */
static struct loop loop_after(const struct loop *preparation, const struct beats *beats,
                              const struct sign **part)
{
    uint32_t end = preparation->marker->beats[preparation->marker->count - 1] + 1;
    struct beats rest = *beats;
    rest.weight_before = allocate_array((size_t)beats->count + 1, sizeof *rest.weight_before);
    for (uint32_t i = end; i <= beats->count; i++)
        rest.weight_before[i] = beats_weight(beats, end, i);
    struct loop loop = heaviest_loop(&rest, part);
    if (!is_main(&loop, &rest) ||
        !(loop.traits & (SIGN_WAITS | SIGN_GRAPH | SIGN_OPTIMIZER | SIGN_PICKS)))
        loop_replace(&loop, (struct loop){0});
    free(rest.weight_before);
    return loop;
}

struct loop loop_of_steps(const struct beats *beats, const struct sign **part)
{
    struct loop loop = heaviest_loop(beats, part);
    if (loop.marker && is_preparation(&loop, beats))
        loop_replace(&loop, loop_after(&loop, beats, part));
    else if (!is_main(&loop, beats))
        loop_replace(&loop, (struct loop){0});
    return loop;
}
