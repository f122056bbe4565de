#include "analysis/job/job.h"
#include "analysis/job/roster.h"
#include "analysis/support/units.h"

#include <ctype.h>
#include <inttypes.h>

#define EACH_MEMBER(job, name)                                                                     \
    for (struct member * (name) = map_first(&(job)->members); (name); (name) = map_next(name))

static void say_stop(char **text, const struct stop *stop)
{
    append_text(text, "%s%s%s", stop->text, *stop->site ? " at " : "", stop->site);
}

static void say_name_first(char **text, const struct member *member)
{
    append_text(text, " %c%s", toupper((unsigned char)*member->name), member->name + 1);
}

static void blame(struct job_hang *hang, struct roster *group)
{
    for (size_t i = 0; i < group->count; i++)
        group->list[i]->is_absent = true;
    hang->absent = group->count ? *group->list : NULL;
    hang->absent_count = (int64_t)group->count;
}

static bool is_same_stop(const struct stop *a, const struct stop *b)
{
    if (!a->text || !b->text || a->seq != b->seq)
        return false;
    return a->seq != UNMEASURED ? a->channel == b->channel
                                : strcmp(a->text, b->text) == 0 && strcmp(a->site, b->site) == 0;
}

/* The last `seq` of each process in a channel. */
static struct map parties_of(const struct channel *channel)
{
    struct map parties = {0};
    for (uint32_t i = 0; channel && i < channel->party_count; i++)
        *(int64_t *)map_obtain(&parties, (const void *)&channel->parties[i].process,
                               sizeof(struct process *), sizeof(int64_t)) =
            channel->parties[i].last_seq;
    return parties;
}

/* Who is in a collective that never ends, and who is not. */
struct roll {
    struct roster inside, absent;
    size_t free; /* of those, how many are in no other */
    bool is_odd; /* they all departed from their earlier steps, and none inside did */
};

static struct roll call_roll(const struct job *job, const struct stop *stop)
{
    const struct channel *channel = stop->channel;
    struct map parties = parties_of(channel);
    /* A rank that has launched nothing on a communicator is known to be in it only if all are. */
    bool takes_all = channel && channel->ranks != UNMEASURED ? channel->ranks >= (int64_t)job->ranks
                                                             : map_count(&parties) < 2;
    struct roll roll = {.is_odd = true};
    EACH_MEMBER(job, each)
    {
        const struct standing *own = &each->standing;
        const int64_t *last_seq =
            map_find(&parties, (const void *)&each->process, sizeof(struct process *));
        if (!last_seq && !(takes_all && (each->is_peer || !each->process->works)))
            continue;
        bool has_launched = stop->seq == UNMEASURED ? is_same_stop(stop, &own->stuck)
                                                    : last_seq && *last_seq >= stop->seq;
        bool is_elsewhere =
            own->stuck.text && own->stuck.channel != channel && !is_same_stop(stop, &own->stuck);
        if (has_launched && !own->is_held_back && !is_elsewhere) {
            roster_add(&roll.inside, each);
            roll.is_odd &= !own->breaks_habit;
        } else if (own->is_seen_to_end) {
            roster_add(&roll.absent, each);
            roll.free += !own->stuck.text || own->is_held_back;
            roll.is_odd &= own->breaks_habit;
        }
    }
    map_clear(&parties, NULL);
    return roll;
}

static void release_roll(struct roll *roll)
{
    free(roll->inside.list);
    free(roll->absent.list);
}

/* A rank that is stuck elsewhere only passes the wait on, so a free one says more. */
static bool says_more(const struct roll *roll, const struct roll *other)
{
    if (!other->inside.count || !roll->inside.count)
        return roll->inside.count;
    if (!roll->free != !other->free)
        return roll->free;
    if (!roll->absent.count != !other->absent.count)
        return roll->absent.count;
    if (roll->is_odd != other->is_odd)
        return roll->is_odd;
    if (roll->absent.count - roll->free != other->absent.count - other->free)
        return roll->absent.count - roll->free < other->absent.count - other->free;
    return roll->inside.count > other->inside.count;
}

/* The ranks of a host that is lost are all in one place, which is said once. */
static void say_places(char **text, const struct roster *absent)
{
    struct map places = {0};
    struct place {
        char *text;
        const struct member *first;
        struct roster others;
    } * place;
    for (size_t i = 0; i < absent->count; i++) {
        const struct standing *own = &absent->list[i]->standing;
        bool waits = own->stuck.text && !own->is_held_back;
        char *where = copy_text(waits ? "waits in " : own->where);
        if (waits)
            say_stop(&where, &own->stuck);
        place = map_obtain(&places, where, strlen(where), sizeof *place);
        if (place->first) {
            roster_add(&place->others, absent->list[i]);
            free(where);
        } else {
            *place = (struct place){.text = where, .first = absent->list[i]};
        }
    }
    size_t said = 0;
    for (place = map_first(&places); place; place = map_next(place)) {
        if (said++ < RANKS_NAMED) {
            say_name_first(text, place->first);
            append_text(text, " %s%s", place->text, place->others.count ? "; likewise " : "");
            roster_say(text, &place->others);
            append_text(text, ".");
        }
        free(place->text);
        free((void *)place->others.list);
    }
    map_clear(&places, NULL);
}

static void say_absent(char **text, const struct job *job, struct roll *roll,
                       const struct stop *stop)
{
    if (!roll->absent.count) {
        bool lacks =
            job->alone || !stop->channel || lacks_ranks(&job->survey.matching, stop->channel);
        append_text(text,
                    lacks ? ". The traces of its other ranks would show which has not reached it."
                          : ". No rank is seen to be missing from it.");
        return;
    }
    append_text(text, ", which ");
    roster_say(text, &roll->absent);
    append_text(text, " %s not reached.", roll->absent.count > 1 ? "have" : "has");
    say_places(text, &roll->absent);
}

/* A roll takes as long as there are ranks, so it is called once for all that share a stop. */
static bool is_new(struct map *tried, const struct stop *stop)
{
    bool has_seq = stop->seq != UNMEASURED;
    char *key = format_text("%p %" PRId64 " %s\n%s", (const void *)stop->channel, stop->seq,
                            has_seq ? "" : stop->text, has_seq ? "" : stop->site);
    size_t known = map_count(tried);
    map_keep_text(tried, key);
    free(key);
    return map_count(tried) > known;
}

static struct job_hang find_stuck(const struct job *job)
{
    struct job_hang hang = {0};
    struct roll best = {0};
    struct map tried = {0};
    EACH_MEMBER(job, each)
    {
        const struct stop *stop = &each->standing.stuck;
        if (!stop->text || each->standing.is_held_back || !is_new(&tried, stop))
            continue;
        struct roll roll = call_roll(job, stop);
        bool is_better = says_more(&roll, &best);
        release_roll(is_better ? &best : &roll);
        if (is_better) {
            best = roll;
            hang = (struct job_hang){.member = each, .stop = stop, .is_stuck = true};
        }
    }
    map_clear(&tried, NULL);
    if (hang.member) {
        hang.message = copy_text(ENDED_WHILE_STUCK);
        roster_say(&hang.message, &best.inside);
        append_text(&hang.message, " %s in ", best.inside.count > 1 ? "wait" : "waits");
        say_stop(&hang.message, hang.stop);
        if (hang.stop->seq != UNMEASURED)
            append_text(&hang.message, " (seq %" PRId64 ")", hang.stop->seq);
        say_absent(&hang.message, job, &best, hang.stop);
        /* Two equal camps that wait for each other are both absent, and neither is to blame. */
        if (best.free || best.is_odd || best.inside.count > best.absent.count)
            blame(&hang, &best.absent);
        const struct standing *own = &hang.member->standing;
        if (reaches(own->recent_ns, BOUND_PERCENT, own->stalled_ns))
            append_text(&hang.message,
                        " But it had lately taken up to %s" ONLY_KILLED " "
                        "in it.",
                        units_time(own->recent_ns).text);
    }
    release_roll(&best);
    return hang;
}

static bool differ(const struct stop *a, const struct stop *b)
{
    return are_at_odds(a->kind, a->bytes,
                       &(struct collective){.kind = (uint8_t)b->kind, .bytes = b->bytes});
}

/* The ranks that have one collective at a `seq`. */
struct camp {
    struct roster group;
    const struct stop *stop;
    bool breaks_habit;
};

/* Gives whether the second is known to be the odd one: by its past, or else by being outvoted. */
static bool find_camps(const struct job *job, const struct stop *first, struct camp camps[2])
{
    EACH_MEMBER(job, each)
    {
        const struct stop *stop = &each->standing.at_odds;
        if (!stop->text || stop->channel != first->channel)
            continue;
        struct camp *camp = &camps[differ(first, stop)];
        if (camp->stop && differ(camp->stop, stop))
            continue;
        camp->breaks_habit = each->standing.breaks_habit && (!camp->stop || camp->breaks_habit);
        camp->stop = camp->stop ? camp->stop : stop;
        roster_add(&camp->group, each);
    }
    int order = descending(camps[0].breaks_habit, camps[1].breaks_habit);
    order =
        order ? order : descending((int64_t)camps[1].group.count, (int64_t)camps[0].group.count);
    if (order < 0) {
        struct camp odd = camps[0];
        camps[0] = camps[1];
        camps[1] = odd;
    }
    return order;
}

static struct job_hang find_mismatch(const struct job *job)
{
    const struct stop *first = NULL;
    bool is_stuck = false;
    EACH_MEMBER(job, each)
    {
        first = first || !each->standing.at_odds.text ? first : &each->standing.at_odds;
        is_stuck |= each->standing.stuck.text != NULL;
    }
    struct camp camps[2] = {0};
    bool has_odd = first && find_camps(job, first, camps);
    struct job_hang hang = {0};
    if (camps[0].stop && camps[1].stop) {
        hang = (struct job_hang){
            format_text("%she ranks launched different collectives at seq %" PRId64 ". ",
                        is_stuck ? ENDED_WHILE_STUCK "t" : "T", first->seq),
            *camps[0].group.list, .stop = camps[0].stop, .is_stuck = is_stuck, .is_mismatch = true};
        for (int i = 0; i < 2; i++) {
            append_text(&hang.message, i ? ", but on " : "On ");
            roster_say(&hang.message, &camps[i].group);
            append_text(&hang.message, " it was ");
            say_stop(&hang.message, camps[i].stop);
        }
        append_text(&hang.message, ".");
    }
    if (hang.message && has_odd) {
        append_text(&hang.message, " So ");
        roster_say(&hang.message, &camps[1].group);
        append_text(&hang.message, "%s probably skipped one, or added one.",
                    camps[1].breaks_habit ? ", which did otherwise in earlier steps," : "");
        blame(&hang, &camps[1].group);
    }
    free(camps[0].group.list);
    free(camps[1].group.list);
    return hang;
}

struct job_hang job_hang_find(struct job *job)
{
    struct job_hang hang = find_mismatch(job);
    return hang.message ? hang : find_stuck(job);
}
