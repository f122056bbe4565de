#include "analysis/study/gaps.h"

/* Twice the threads that the preload watches. */
#define MOST_AT_ONCE 64

/* The next call of some sort, as a walk goes on; after the last of them, that one. */
struct lookahead {
    const struct call *cursor, *found;
};

struct walk {
    struct study *study;
    uint16_t *clues;                   /* of each frame */
    bool *leads;                       /* for each thread: it is no bystander */
    struct map workers;                /* the tids that launch for another thread */
    struct spans callbacks;            /* the moments at which host functions began */
    struct lookahead launch, own, any; /* a leading thread's, the same if not borrowed, any work */
    const struct spell *current[MOST_AT_ONCE];
    uint32_t current_count, next_spell;
    int64_t main_tid;
    int64_t issued_end_ns; /* when the work so far ends */
};

static bool is_leading_launch(const struct walk *walk, const struct call *call)
{
    return is_launch(call) && walk->leads[call->thread];
}

static bool is_own_launch(const struct walk *walk, const struct call *call)
{
    return is_leading_launch(walk, call) && !(call->tags & TAG_BORROWED);
}

static bool is_any_work(const struct walk *walk, const struct call *call)
{
    (void)walk;
    return is_work(call);
}

static const struct call *look_ahead(const struct walk *walk, struct lookahead *ahead,
                                     const struct call *from,
                                     bool (*is_wanted)(const struct walk *, const struct call *))
{
    const struct trace *trace = walk->study->trace;
    for (;
         (!ahead->found || ahead->found < from) && ahead->cursor < trace->calls + trace->call_count;
         ahead->cursor++)
        if (is_wanted(walk, ahead->cursor))
            ahead->found = ahead->cursor;
    return ahead->found;
}

static void survey_threads(struct walk *walk)
{
    const struct trace *trace = walk->study->trace;
    struct load {
        int64_t launches, exec_ns;
        bool borrows;
    } *loads = allocate_array(trace->threads.count, sizeof *loads), peak = {0};
    EACH_CALL(trace, call) {
        struct load *load = &loads[call->thread];
        if (!is_launch(call))
            continue;
        add_capped(&load->exec_ns, or_zero(call->exec_ns));
        load->borrows |= (call->tags & TAG_BORROWED) != 0;
        peak.launches = most(peak.launches, ++load->launches);
        peak.exec_ns = most(peak.exec_ns, load->exec_ns);
    }
    walk->leads = allocate_array(trace->threads.count, sizeof *walk->leads);
    walk->main_tid = tid_of(trace, trace->calls[trace->first_started].thread);
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        int64_t tid = tid_of(trace, i);
        walk->leads[i] = reaches(loads[i].launches, BYSTANDER_PERCENT, peak.launches) ||
                         reaches(loads[i].exec_ns, BYSTANDER_PERCENT, peak.exec_ns);
        if (loads[i].borrows)
            map_add(&walk->workers, &tid, sizeof tid, sizeof(bool));
        if (tid == walk->study->pid)
            walk->main_tid = tid;
    }
    free(loads);
}

static struct spans find_callbacks(const struct trace *trace)
{
    struct keyed *order = NULL;
    size_t count = 0;
    EACH_SPECIAL_CALL(trace, call) {
        if (call->kind != KIND_OTHER || !is_on_gpu(call))
            continue;
        order = make_room(order, count, sizeof *order);
        order[count++] = (struct keyed){.key = call->gpu_start_ns};
    }
    order_sort(order, count);
    struct spans callbacks = {0};
    for (size_t i = 0; i < count; i++)
        spans_add(&callbacks, order[i].key, order[i].key + 1);
    free(order);
    return callbacks;
}

static unsigned clues_of(const struct walk *walk, const struct spell *spell)
{
    return (spell->python == NONE ? 0 : walk->clues[spell->python]) |
           (spell->operator_frame == NONE ? 0 : walk->clues[spell->operator_frame]);
}

/* A framework's thread that has nothing to do, or a sample whose stack could not be read. */
static bool is_resting(const struct walk *walk, const struct spell *spell)
{
    return walk->study->trace->python && spell->python == NONE && spell->place == NONE &&
           (spell->state == HOST_LOCK || spell->state == HOST_ASLEEP);
}

/* Moves to a moment, and gives the next at which a spell begins or ends. */
static int64_t move_to(struct walk *walk, int64_t time_ns)
{
    const struct stacks *stacks = &walk->study->trace->stacks;
    for (uint32_t i = walk->current_count; i-- > 0;)
        if (walk->current[i]->end_ns <= time_ns)
            walk->current[i] = walk->current[--walk->current_count];
    int64_t until_ns = INT64_MAX;
    for (; walk->next_spell < stacks->spell_count; walk->next_spell++) {
        const struct spell *spell = &stacks->spells[walk->next_spell];
        if (spell->start_ns > time_ns) {
            until_ns = spell->start_ns;
            break;
        }
        if (spell->end_ns > time_ns && walk->current_count < MOST_AT_ONCE &&
            !is_resting(walk, spell))
            walk->current[walk->current_count++] = spell;
    }
    for (uint32_t i = 0; i < walk->current_count; i++)
        until_ns = least(until_ns, walk->current[i]->end_ns);
    return until_ns;
}

/* The one that it is in now; or NULL. */
static const struct spell *spell_of_thread(const struct walk *walk, int64_t tid)
{
    for (uint32_t i = 0; i < walk->current_count; i++)
        if (walk->current[i]->tid == tid)
            return walk->current[i];
    return NULL;
}

static const struct spell *spell_of(const struct walk *walk, const struct call *call)
{
    return call ? spell_of_thread(walk, tid_of(walk->study->trace, call->thread)) : NULL;
}

static const struct spell *spell_of_worker(const struct walk *walk)
{
    for (uint32_t i = 0; i < walk->current_count; i++) {
        const struct spell *spell = walk->current[i];
        if (!(clues_of(walk, spell) & AT_ENGINE) &&
            map_find(&walk->workers, &spell->tid, sizeof spell->tid))
            return spell;
    }
    return NULL;
}

/* Of the thread whose work it is, though a framework's thread may launch it. */
static const struct spell *spell_of_owner(struct walk *walk, const struct call *next)
{
    const struct call *launch = look_ahead(walk, &walk->launch, next, is_leading_launch);
    const struct spell *spell = spell_of(walk, launch);
    if (!launch || !(launch->tags & TAG_BORROWED) || (spell && spell->place != NONE))
        return spell ? spell : spell_of(walk, look_ahead(walk, &walk->any, next, is_any_work));
    const struct call *own = look_ahead(walk, &walk->own, next, is_own_launch);
    const struct spell *lender = own ? spell_of(walk, own) : spell_of_thread(walk, walk->main_tid);
    return lender ? lender : spell;
}

/* Its `spell` is NULL if no thread that matters was seen. */
static struct activity choose(struct walk *walk, const struct call *next)
{
    const struct spell *owner = walk->current_count ? spell_of_owner(walk, next) : NULL;
    if (!owner)
        return (struct activity){0};
    bool hands_over = (clues_of(walk, owner) & AT_ENGINE) &&
                      (owner->state == HOST_LOCK || owner->state == HOST_ASLEEP);
    const struct spell *worker = hands_over ? spell_of_worker(walk) : NULL;
    const struct spell *spell = worker ? worker : owner;
    if (spell->state == HOST_UNKNOWN && owner->place == NONE && !clues_of(walk, spell))
        return (struct activity){0};
    return (struct activity){.spell = spell,
                             .place = spell->place == NONE ? owner->place : spell->place,
                             .python = spell->python == NONE ? owner->python : spell->python,
                             .cause = cause_of(spell->state, clues_of(walk, spell)),
                             .clues = clues_of(walk, spell)};
}

static void add(struct activities *activities, struct activity activity)
{
    struct activity *last = activities->count ? &activities->list[activities->count - 1] : NULL;
    if (last && last->spell == activity.spell && last->to_ns == activity.from_ns &&
        last->cause == activity.cause && last->place == activity.place) {
        last->to_ns = activity.to_ns;
        return;
    }
    activities->list = make_room(activities->list, activities->count, sizeof activity);
    activities->list[activities->count++] = activity;
}

/* How long after a sample the next would have come, so far into a pause. */
static int64_t unsampled_ns(int64_t pause_ns)
{
    return BRIEF_PAUSE_NS + pause_ns / UNSAMPLED_ONE_PART_IN;
}

/* A lock that happens to be held while the GPU works is let go at some other time than when that
 * work ends, or calls the host back. */
static bool ends_with_work(const struct walk *walk, const struct activity *activity,
                           int64_t gap_from_ns, int64_t gap_to_ns)
{
    int64_t from_ns = most(activity->to_ns - WAKING_NS, activity->from_ns);
    int64_t to_ns = least(activity->to_ns + unsampled_ns(activity->to_ns - gap_from_ns), gap_to_ns);
    int64_t busy_ns = spans_within(&walk->study->gpu_busy, activity->from_ns, activity->to_ns);
    return reaches(busy_ns, BOUND_PERCENT, activity->to_ns - activity->from_ns) &&
           ((walk->issued_end_ns >= from_ns && walk->issued_end_ns <= to_ns) ||
            spans_within(&walk->callbacks, from_ns, to_ns));
}

/* Takes the last activity, once its end is known. */
static void tell_gpu_wait(struct walk *walk, int64_t gap_from_ns, int64_t gap_to_ns)
{
    struct activities *activities = &walk->study->activities;
    struct activity *wait = &activities->list[activities->count - 1], rest = *wait;
    bool is_timed = walk->study->gpu_timed;
    if (wait->cause != CAUSE_LOCK || (wait->clues & AT_STANDARD) ||
        !((wait->clues & AT_RESULT) ||
          (is_timed && ends_with_work(walk, wait, gap_from_ns, gap_to_ns))))
        return;
    rest.from_ns = is_timed ? least(walk->issued_end_ns + WAKING_NS, wait->to_ns) : wait->to_ns;
    if (rest.from_ns <= wait->from_ns)
        return;
    wait->cause = CAUSE_GPU_WAIT;
    wait->to_ns = rest.from_ns;
    spans_add(&activities->gpu_waits, wait->from_ns, wait->to_ns);
    if (rest.to_ns > rest.from_ns)
        add(activities, rest);
}

/* A running thread's stack can change as it is read, and then lacks its outer frames. Such samples
 * get what those on both sides of them in the pause agree on. */
static void mend_stacks(struct activities *activities, uint32_t first)
{
    const struct activity *before = NULL;
    for (uint32_t i = first; i < activities->count; i++) {
        const struct activity *after = &activities->list[i];
        if (after->place == NONE)
            continue;
        for (struct activity *torn = &activities->list[i]; before && --torn > before;) {
            if (torn->spell->tid != before->spell->tid || torn->spell->tid != after->spell->tid)
                continue;
            torn->place = before->place == after->place ? after->place : NONE;
            torn->clues |= before->clues & after->clues & ~(unsigned)INNERMOST_CLUES;
            if (torn->cause == CAUSE_HOST_COMPUTE)
                torn->cause = cause_of(torn->spell->state, torn->clues);
        }
        before = after;
    }
}

/* A sample stands for the time since the one before, so the last also gets what little is left. */
static void walk_gap(struct walk *walk, const struct call *next, int64_t from_ns, int64_t to_ns)
{
    struct activities *activities = &walk->study->activities;
    const struct spell *open = NULL;
    uint32_t first = activities->count;
    for (int64_t now_ns = from_ns, until_ns; now_ns < to_ns; now_ns = until_ns) {
        until_ns = least(move_to(walk, now_ns), to_ns);
        struct activity activity = choose(walk, next);
        if (open && activity.spell != open) {
            bool is_tail = !activity.spell && until_ns == to_ns &&
                           to_ns - now_ns <= unsampled_ns(now_ns - from_ns);
            activities->list[activities->count - 1].to_ns = is_tail ? to_ns : now_ns;
            tell_gpu_wait(walk, from_ns, to_ns);
        }
        activity.from_ns = now_ns;
        activity.to_ns = until_ns;
        if ((open = activity.spell))
            add(activities, activity);
    }
    if (open)
        tell_gpu_wait(walk, from_ns, to_ns);
    mend_stacks(activities, first);
}

/* Whether a spell is under way, or begins before a moment. Most gaps are too short for one. */
static bool may_be_seen(const struct walk *walk, int64_t before_ns)
{
    const struct stacks *stacks = &walk->study->trace->stacks;
    return walk->current_count || (walk->next_spell < stacks->spell_count &&
                                   stacks->spells[walk->next_spell].start_ns < before_ns);
}

void find_activities(struct study *study)
{
    const struct trace *trace = study->trace;
    if (!trace->stacks.spell_count || trace->first_started == trace->call_count)
        return;
    const struct call *first = trace->calls + trace->first_started;
    struct walk walk = {study,
                        clues_of_frames(&trace->stacks),
                        .callbacks = find_callbacks(trace),
                        .launch.cursor = first,
                        .own.cursor = first,
                        .any.cursor = first};
    survey_threads(&walk);
    int64_t frontier_ns = 0;
    EACH_GAP(study, gap) {
        if (may_be_seen(&walk, gap.from_ns + gap.host_ns))
            walk_gap(&walk, gap.call, gap.from_ns, gap.from_ns + gap.host_ns);
        if (is_on_gpu(gap.call))
            walk.issued_end_ns = most(walk.issued_end_ns, gpu_end_ns(gap.call));
        frontier_ns = gap.frontier_ns;
    }
    if (!study->wall.hang)
        walk_gap(&walk, trace->calls + trace->call_count, frontier_ns, study->phases.end_ns);
    spans_clear(&walk.callbacks);
    map_clear(&walk.workers, NULL);
    free(walk.leads);
    free(walk.clues);
}

const struct activity *activity_after(const struct activities *activities, int64_t time_ns)
{
    size_t low =
        COUNT_BELOW(struct activity, to_ns, activities->list, activities->count, time_ns + 1);
    return low < activities->count ? &activities->list[low] : NULL;
}

int64_t gpu_idle_within(const struct study *study, const struct spans *window, int64_t from_ns,
                        int64_t to_ns)
{
    int64_t idle_ns = 0;
    while ((from_ns = spans_start_after(window, from_ns)) < to_ns) {
        int64_t until_ns = least(spans_end_at(window, from_ns), to_ns);
        idle_ns += until_ns - from_ns - spans_within(&study->gpu_busy, from_ns, until_ns);
        from_ns = until_ns;
    }
    return idle_ns;
}

int64_t listed_wait_ns(const struct study *study, const struct activity *activity)
{
    if (activity->cause != CAUSE_GPU_WAIT)
        return 0;
    const char *site = activity->place == NONE ? "" : site_of(study->trace, activity->place);
    if (study->selection->name && !selects_name(study->selection, site))
        return 0;
    return spans_within(&study->window, activity->from_ns, activity->to_ns);
}
