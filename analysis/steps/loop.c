#include "analysis/steps/loop.h"

#include "analysis/support/order.h"
#include "analysis/support/quantile.h"

/* A median of this many turns, evenly spread, is as good as one of all. */
#define TURNS_SAMPLED 1001

static int64_t median_turn(const struct beats *beats, const struct sign *marker, bool by_weight)
{
    int64_t sizes[TURNS_SAMPLED];
    uint32_t turns = marker->count - 1, count = turns < TURNS_SAMPLED ? turns : TURNS_SAMPLED;
    for (uint32_t i = 0; i < count; i++) {
        /* In runs, since an even stride could keep meeting one phase of a longer period. */
        uint32_t run = i - i % SMALLEST_BLOCK;
        const uint32_t *turn = &marker->beats[(uint64_t)run * turns / count + i - run];
        sizes[i] = by_weight ? (int64_t)beats_weight(beats, turn[0], turn[1]) : turn[1] - turn[0];
    }
    return rank_percentile((struct ranked){sizes, NULL, count}, 50);
}

struct usual_turn {
    int64_t length;
    double weight;
};

static struct usual_turn usual_turn_of(const struct beats *beats, const struct sign *marker)
{
    return (struct usual_turn){median_turn(beats, marker, false),
                               (double)median_turn(beats, marker, true)};
}

/* Turns may vary, but one that holds an evaluation too must not count for it. One that only stalled
 * counts in full, or a busy machine would favour the loop around, whose turns all have stalls. */
static double counted_weight(double weight, uint32_t length, struct usual_turn usual)
{
    return length <= usual.length || weight < 2 * usual.weight ? weight : 2 * usual.weight;
}

/* The last turn has no end, and counts as a mean one, if that much lies outside the others. */
static double with_last_turn(double weight, const struct beats *beats, const struct sign *marker)
{
    double mean = weight / (marker->count - 1);
    double rest = beats_weight(beats, 0, marker->beats[0]) +
                  beats_weight(beats, marker->beats[marker->count - 1], beats->count);
    return weight + (mean < rest ? mean : rest);
}

static void find_roles(struct loop *loop, const struct beats *beats)
{
    struct presence {
        uint32_t last_turn, last_repeat, turns, repeats;
    } *presences = allocate_array(beats->sign_count, sizeof *presences);
    const struct sign *marker = loop->marker;
    uint32_t turns = 0;
    for (uint32_t turn = 1; turn < marker->count; turn++) {
        if (spans_pause(beats, marker->beats[turn - 1], marker->beats[turn]))
            continue;
        turns++;
        for (uint32_t i = marker->beats[turn - 1]; i < marker->beats[turn]; i++) {
            struct presence *presence = &presences[beats->signs[i]];
            if (presence->last_turn != turn) {
                presence->last_turn = turn;
                presence->turns++;
            } else if (presence->last_repeat != turn) {
                presence->last_repeat = turn;
                presence->repeats++;
            }
        }
    }
    for (uint32_t i = 0; i < beats->sign_count; i++) {
        if (!reaches(presences[i].turns, USUAL_PERCENT, turns))
            continue;
        bool repeats = reaches(presences[i].repeats, REPEATED_PERCENT, turns);
        loop->roles[i] = repeats ? ROLE_USUAL : ROLE_ONCE;
        loop->usual_signs++;
        loop->traits |= beats->sign_list[i].traits;
    }
    free(presences);
}

uint32_t loop_signs_in(const struct loop *loop, const struct beats *beats, uint32_t from,
                       uint32_t to, uint32_t *seen)
{
    uint32_t count = 0;
    for (uint32_t i = from; i < to; i++) {
        count += loop->roles[beats->signs[i]] && seen[beats->signs[i]] != from + 1;
        seen[beats->signs[i]] = from + 1;
    }
    return count;
}

struct loop loop_marked_by(const struct beats *beats, const struct sign *marker)
{
    struct loop loop = {.marker = marker, .roles = allocate_array(beats->sign_count, 1)};
    find_roles(&loop, beats);
    uint32_t *seen = allocate_array(beats->sign_count, sizeof *seen);
    struct usual_turn usual = usual_turn_of(beats, marker);
    int64_t nearest = INT64_MAX;
    for (uint32_t turn = 1; turn < marker->count; turn++) {
        uint32_t from = marker->beats[turn - 1], to = marker->beats[turn];
        uint32_t signs = loop_signs_in(&loop, beats, from, to, seen);
        int64_t distance = llabs(to - from - usual.length) + loop.usual_signs - signs;
        distance += spans_pause(beats, from, to) ? UINT32_MAX : 0;
        if (distance <= nearest) {
            nearest = distance;
            loop.from = from;
            loop.to = to;
        }
        if (!reaches(signs, WHOLE_PERCENT, loop.usual_signs))
            continue;
        double weight = 0;
        for (uint32_t i = from; i < to; i++)
            weight += loop.roles[beats->signs[i]] ? beats_weight(beats, i, i + 1) : 0;
        loop.weight += counted_weight(weight, to - from, usual);
        loop.whole_turns++;
    }
    loop.weight = with_last_turn(loop.weight, beats, marker);
    free(seen);
    return loop;
}

void loop_replace(struct loop *loop, struct loop other)
{
    free(loop->roles);
    *loop = other;
}

/* What loop_marked_by would find at most, in time linear in the sign's own beats. */
static double weight_bound(const struct beats *beats, const struct sign *marker)
{
    struct usual_turn usual = usual_turn_of(beats, marker);
    double sum = 0;
    for (uint32_t turn = 1; turn < marker->count; turn++) {
        uint32_t from = marker->beats[turn - 1], to = marker->beats[turn];
        sum += counted_weight(beats_weight(beats, from, to), to - from, usual);
    }
    return with_last_turn(sum, beats, marker);
}

static bool was_tried(const struct loop *tried, size_t count, const struct sign *sign)
{
    for (const struct loop *loop = tried; loop < tried + count; loop++)
        if (loop->marker->count == sign->count && sign->beats[0] < loop->marker->beats[1] &&
            loop->marker->beats[0] < sign->beats[1])
            return true;
    return false;
}

struct loop loop_innermost(const struct beats *beats)
{
    struct keyed *order = allocate_array(beats->sign_count, sizeof *order);
    size_t count = 0, tried_count = 0;
    for (uint32_t i = 0; i < beats->sign_count; i++)
        if (beats->sign_list[i].count >= FEWEST_TURNS)
            order[count++] = (struct keyed){
                .key = -(int64_t)weight_bound(beats, &beats->sign_list[i]), .index = i};
    order_sort(order, count);

    struct loop tried[MOST_MARKERS_TRIED], chosen = {0};
    int64_t best = 0;
    uint32_t turns = 0; /* of the chosen one */
    for (size_t i = 0; i < count && tried_count < MOST_MARKERS_TRIED; i++) {
        const struct sign *sign = &beats->sign_list[order[i].index];
        if (!reaches(-order[i].key, NEARLY_BEST_PERCENT, best))
            break;
        bool cannot_win = sign->count <= turns && reaches(best, NEARLY_BEST_PERCENT, -order[i].key);
        if (cannot_win || was_tried(tried, tried_count, sign))
            continue;
        tried[tried_count] = loop_marked_by(beats, sign);
        best = most(best, (int64_t)tried[tried_count++].weight);
        turns = 0;
        for (const struct loop *loop = tried; loop < tried + tried_count; loop++) {
            if (loop->whole_turns > turns &&
                reaches((int64_t)loop->weight, NEARLY_BEST_PERCENT, best)) {
                turns = loop->whole_turns;
                chosen = *loop;
            }
        }
    }
    /* A loop inside another turns at least twice as often. A sign that comes less than that is of a
     * kernel which only some shapes get, so the loop that explains more is the true one. */
    for (const struct loop *loop = tried; loop < tried + tried_count; loop++)
        if (2 * (loop->whole_turns + 1) > turns + 1 && loop->weight > chosen.weight)
            chosen = *loop;
    for (size_t i = 0; i < tried_count; i++)
        if (tried[i].roles != chosen.roles)
            free(tried[i].roles);
    free(order);
    return chosen;
}

/* The signs vote with their counts. Those of a forward pass also come in evaluations. */
void loop_settle(struct loop *loop, const struct beats *beats)
{
    struct keyed *votes = allocate_array(beats->sign_count, sizeof *votes);
    size_t count = 0;
    const unsigned wanted[] = {SIGN_BACKWARD | SIGN_OPTIMIZER, 0};
    for (size_t i = 0; i < COUNT_OF(wanted) && !count; i++)
        for (uint32_t sign = 0; sign < beats->sign_count; sign++)
            if (loop->roles[sign] == ROLE_ONCE && beats->sign_list[sign].count >= FEWEST_TURNS &&
                (!wanted[i] || (beats->sign_list[sign].traits & wanted[i])))
                votes[count++] = (struct keyed){.key = beats->sign_list[sign].count, .index = sign};
    order_sort(votes, count);
    const struct sign *winner = loop->marker;
    int64_t expected = (int64_t)loop->whole_turns + 1;
    for (size_t from = 0, to = 0, most_votes = 0; from < count; from = to) {
        while (to < count && votes[to].key == votes[from].key)
            to++;
        if (to - from > most_votes ||
            (to - from == most_votes &&
             llabs(votes[from].key - expected) < llabs(winner->count - expected))) {
            most_votes = to - from;
            winner = &beats->sign_list[votes[from].index];
        }
    }
    free(votes);
    if (winner->count != loop->marker->count)
        loop_replace(loop, loop_marked_by(beats, winner));
}
