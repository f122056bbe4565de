/* Finds waits that went from one call to another. The work that is waited for is the witness: if
 * one kernel got quicker and another slower, two waits change, but nothing has moved. */
#include "analysis/diff/diff.h"

#include "analysis/study/tally.h"
#include "analysis/support/containers.h"

static double waited_for_ns(const struct entry *entry, const char *work)
{
    const struct share *share = entry ? map_find(&entry->waited_for, work, strlen(work)) : NULL;
    return share ? (double)share->time_ns : 0;
}

static double gained_ns(const struct change *change, const char *work)
{
    return waited_for_ns(change->entries[NEW], work) - waited_for_ns(change->entries[OLD], work);
}

static double moved_ns(const struct change *from, const struct change *to)
{
    double sum_ns = 0;
    for (const struct share *work = map_first(&to->entries[NEW]->waited_for); work;
         work = map_next(work))
        sum_ns += fmax(fmin(gained_ns(to, work->name), -gained_ns(from, work->name)), 0);
    return sum_ns;
}

static bool has_gained(const struct change *change)
{
    const struct comparison *waiting = &change->of[MEASURE_WAITING];
    return change->subject == SUBJECT_WAIT && change->status != STATUS_SAME &&
           change->entries[NEW] && waiting->family != FAMILY_UNTESTED &&
           growth(waiting) > MOVED_SHARE * waiting->estimate.new;
}

static bool has_lost(const struct change *change)
{
    const struct comparison *waiting = &change->of[MEASURE_WAITING];
    return change->subject == SUBJECT_WAIT && waiting->family != FAMILY_UNTESTED &&
           -growth(waiting) > MOVED_SHARE * waiting->estimate.old;
}

static bool is_at_most(double a, double b)
{
    return a <= b || is_same_number(a, b);
}

/* A wait in every step in place of one at the end, or the reverse, is news whatever it costs. */
static bool is_one_for_one(const struct change *from, const struct change *to)
{
    return is_at_most(growth(&to->of[MEASURE_COUNT]), from->of[MEASURE_COUNT].estimate.old) &&
           is_at_most(-growth(&from->of[MEASURE_COUNT]), to->of[MEASURE_COUNT].estimate.new);
}

static void note_move(const struct diff *diff, struct change *from, struct change *to)
{
    if (to->moved_ns < -WHOLLY_MOVED_SHARE * growth(&from->of[MEASURE_WAITING]))
        return;
    double idle_ns = growth(&from->of[MEASURE_IDLE]) + growth(&to->of[MEASURE_IDLE]);
    double cost_ns = borne_out(diff, idle_ns, TOTAL_GPU_IDLE) +
                     growth(&from->of[MEASURE_OVERHEAD]) + growth(&to->of[MEASURE_OVERHEAD]);
    bool merely = is_one_for_one(from, to) && fabs(cost_ns) < FREE_MOVE_SHARE * to->moved_ns;
    /* The story is that of the one whose count changed. */
    struct change *told = merely || to->is_cause || !from->is_cause ? to : from;
    if (told == to && (merely || !from->is_cause || is_one_for_one(from, to)))
        from->section = SECTION_NONE;
    if (merely || told->of[MEASURE_IDLE].measured)
        told->impact_ns =
            merely || !told->of[MEASURE_COUNT].changed ? cost_ns : wait_cost_ns(told, cost_ns);
    told->is_cause = true;
    told->section = told->warmup ? SECTION_WARMUP : SECTION_CAUSES;
    told->score = merely ? FREE_MOVE_SHARE * to->moved_ns : fabs(told->impact_ns);
    if (merely) {
        to->status = STATUS_MOVED;
        to->lead = MEASURE_WAITING;
    }
}

void find_moves(struct diff *diff)
{
    struct change **losers = NULL;
    size_t count = 0;
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        if (has_lost(each)) {
            losers = make_room(losers, count, sizeof(struct change *));
            losers[count++] = each;
        }
    }
    for (struct change *to = map_first(&diff->changes); to; to = map_next(to)) {
        if (!has_gained(to))
            continue;
        struct change *from = NULL;
        double most_ns = MOVED_SHARE * growth(&to->of[MEASURE_WAITING]);
        for (size_t i = 0; i < count; i++) {
            bool is_free = losers[i]->warmup == to->warmup && losers[i]->section != SECTION_NONE;
            double time_ns = is_free ? moved_ns(losers[i], to) : 0;
            if (time_ns > most_ns) {
                most_ns = time_ns;
                from = losers[i];
            }
        }
        if (from) {
            to->moved_from = from;
            to->moved_ns = most_ns;
            note_move(diff, from, to);
        }
    }
    free(losers);
}
