#include "analysis/job/meetings.h"

#include "analysis/study/gaps.h"

/* Turns are compared in bursts, since a step may pass one place several times; each begins eight
 * times as far into the run as the one before. */
#define BURST_TURNS 24
#define BURST_GROWTH 8
#define BURSTS 4
/* A program has far fewer places than this. Beyond it, they are taken for host code. */
#define MOST_PAUSES 8192

/* The n-th time that the ranks came to a place. */
struct turn {
    int64_t ranks, shortest_ns, longest_ns, first_end_ns, last_end_ns;
};

/* One process's view of a pause. */
struct visits {
    struct pause *pause;
    int64_t count, time_ns;
};

static struct pause *pause_for(struct map *pauses, const struct trace *trace,
                               const struct call *call)
{
    const struct label *label = label_at(trace, call->label);
    char *key = format_text("%s %s %s", site_of(trace, call->place), label->api, label->name);
    struct pause *pause = map_find(pauses, key, strlen(key));
    if (!pause && map_count(pauses) < MOST_PAUSES) {
        pause = map_add(pauses, key, strlen(key), sizeof *pause);
        pause->site = copy_text(site_of(trace, call->place));
    }
    free(key);
    return pause;
}

/* NULL if this turn is not compared. */
static struct turn *turn_of(struct pause *pause, int64_t number)
{
    int64_t from = 0;
    for (int64_t burst = 0; burst < BURSTS && number >= from; burst++) {
        if (number < from + BURST_TURNS) {
            if (!pause->turns)
                pause->turns = allocate_array((size_t)BURSTS * BURST_TURNS, sizeof *pause->turns);
            return &pause->turns[burst * BURST_TURNS + number - from];
        }
        from = most(from, BURST_TURNS / 2) * BURST_GROWTH;
    }
    return NULL;
}

static void add_to_turn(struct turn *turn, int64_t length_ns, int64_t end_ns)
{
    if (!turn->ranks++)
        *turn = (struct turn){1, length_ns, length_ns, end_ns, end_ns};
    turn->shortest_ns = least(turn->shortest_ns, length_ns);
    turn->longest_ns = most(turn->longest_ns, length_ns);
    turn->first_end_ns = least(turn->first_end_ns, end_ns);
    turn->last_end_ns = most(turn->last_end_ns, end_ns);
}

static void keep_if_long(struct gap_total longest[GAPS_KEPT], const struct visits *visits)
{
    struct gap_total *shortest = longest;
    for (struct gap_total *each = longest; each < longest + GAPS_KEPT; each++)
        shortest = each->time_ns < shortest->time_ns ? each : shortest;
    if (visits->time_ns > shortest->time_ns)
        *shortest = (struct gap_total){visits->pause, visits->time_ns};
}

void meetings_add(struct map *pauses, const struct process *process, const struct study *study,
                  struct gap_total longest[GAPS_KEPT])
{
    if (process->origin_ns == UNMEASURED)
        return;
    struct catalog seen = {0};
    EACH_GAP(study, gap) {
        const struct call *call = gap.call;
        uint32_t known = seen.count;
        const uint32_t key[] = {call->place, call->label};
        uint32_t number = catalog_number(&seen, key, sizeof key, sizeof(struct visits));
        struct visits *visits = catalog_at(&seen, number);
        if (number == known)
            visits->pause = pause_for(pauses, study->trace, call);
        int64_t turn_number = visits->count++;
        if (!visits->pause || gap_is_startup(study, &gap))
            continue;
        visits->time_ns += steady_host_ns(study, &gap);
        struct turn *turn = turn_of(visits->pause, turn_number);
        if (turn)
            add_to_turn(turn, gap.host_ns, process->origin_ns + call->start_ns);
    }
    for (uint32_t i = 0; i < seen.count; i++) {
        const struct visits *visits = catalog_at(&seen, i);
        struct pause *pause = visits->pause;
        if (pause)
            pause->least_ns =
                pause->ranks++ ? least(pause->least_ns, visits->time_ns) : visits->time_ns;
        keep_if_long(longest, visits);
    }
    catalog_clear(&seen, NULL);
}

void meetings_finish(struct map *pauses)
{
    for (struct pause *pause = map_first(pauses); pause; pause = map_next(pause)) {
        int64_t uneven_ns = 0, met_ns = 0;
        for (int i = 0; pause->turns && i < BURSTS * BURST_TURNS; i++) {
            const struct turn *turn = &pause->turns[i];
            int64_t difference_ns = turn->longest_ns - turn->shortest_ns;
            add_capped(&uneven_ns, difference_ns);
            if (!reaches(turn->last_end_ns - turn->first_end_ns, TOGETHER_PERCENT, difference_ns))
                add_capped(&met_ns, difference_ns);
        }
        pause->is_meeting = met_ns >= MEETING_NS && reaches(met_ns, BOUND_PERCENT, uneven_ns);
        free(pause->turns);
        pause->turns = NULL;
    }
}

bool meetings_are_at(const struct map *pauses, const char *site)
{
    for (const struct pause *pause = map_first(pauses); pause; pause = map_next(pause))
        if (pause->is_meeting && strcmp(pause->site, site) == 0)
            return true;
    return false;
}

static void release_pause(void *record)
{
    struct pause *pause = record;
    free(pause->site);
    free(pause->turns);
}

void meetings_release(struct map *pauses)
{
    map_clear(pauses, release_pause);
}
