#include "analysis/study/blame.h"

#include "analysis/study/tally.h"

#include <inttypes.h>

static enum owner owner_of(const struct stacks *stacks, const struct frame *frame)
{
    const struct code_file *file = file_of(stacks, frame);
    return file ? file->owner : OWNED_BY_UNKNOWN;
}

/* Of the frames whose owner is at least that near to the user; or NULL. */
static const struct frame *find_frame(const struct stacks *stacks, uint32_t index, enum owner owner,
                                      bool outermost)
{
    const struct frame *found = NULL;
    for (; index != NONE && (outermost || !found); index = frame_at(stacks, index)->parent)
        if (owner_of(stacks, frame_at(stacks, index)) >= owner)
            found = frame_at(stacks, index);
    return found;
}

/* With so many of the path's last parts. The caller frees it. */
static char *line_of(const struct stacks *stacks, const struct frame *frame, int parts)
{
    const char *path = file_of(stacks, frame)->path, *ending = strchr(path, '\0');
    while (ending > path && (ending[-1] != '/' || --parts))
        ending--;
    return format_text("%s:%" PRId64, ending, frame->line);
}

/* As a site in that file would be named. */
static char *users_line_of(const struct trace *trace, const struct frame *frame)
{
    const char *path = file_of(&trace->stacks, frame)->path;
    for (uint32_t i = 0; i < trace->places.count; i++) {
        const struct place *place = place_at(trace, i);
        const char *label = place->source.label;
        if (place->cell && place->source.line && strcmp(place->source.path, path) == 0)
            return format_text("%.*s:%" PRId64, (int)(strrchr(label, ':') - label), label,
                               frame->line);
    }
    return line_of(&trace->stacks, frame, 1);
}

/* The function that a thread was started with says more than its number. */
static char *name_holder(const struct study *study, const struct spell *spell)
{
    const struct stacks *stacks = &study->trace->stacks;
    const struct frame *first = find_frame(stacks, spell->holder_python, OWNED_BY_USER, true);
    first = first ? first : find_frame(stacks, spell->holder_python, OWNED_BY_FRAMEWORK, true);
    if (spell->holder_tid == UNMEASURED && !first)
        return copy_text("");
    if (!first || (spell->holder_tid == study->pid && study->pid != UNMEASURED))
        return thread_name(&study->thread_names, spell->holder_tid);
    char *name = strcmp(first->name, "<module>") == 0 ? copy_text("main thread")
                                                      : format_text("%s() thread", first->name);
    if (spell->holder_tid != UNMEASURED)
        append_text(&name, " %" PRId64, spell->holder_tid);
    return name;
}

static struct culprit *culprit_for(struct blame *blame, const struct study *study,
                                   const struct activity *activity)
{
    const struct trace *trace = study->trace;
    const struct spell *spell = activity->spell;
    const struct frame *held =
        find_frame(&trace->stacks, spell->holder_python, OWNED_BY_USER, false);
    const int64_t key[] = {activity->cause, held ? held->file : activity->place,
                           held ? held->line : UNMEASURED,
                           spell->holder_tid != UNMEASURED || spell->holder_python != NONE};
    struct culprit *culprit = map_obtain(&blame->culprits, key, sizeof key, sizeof *culprit);
    if (culprit->site)
        return culprit;
    bool has_place = activity->place != NONE;
    *culprit =
        (struct culprit){.cause = activity->cause,
                         .site = held ? users_line_of(trace, held)
                                      : copy_text(has_place ? site_of(trace, activity->place) : ""),
                         .function = copy_text(held        ? held->name
                                               : has_place ? function_of(trace, activity->place)
                                                           : ""),
                         .holder = name_holder(study, spell),
                         .is_holders_line = held,
                         .pause_ns = UNMEASURED};
    return culprit;
}

/* The standard library's locks and queues say less than whoever called them. */
static void tally_line(struct culprit *culprit, const struct trace *trace,
                       const struct activity *activity, int64_t time_ns)
{
    const struct stacks *stacks = &trace->stacks;
    uint32_t held = activity->spell->holder_python;
    const struct frame *frame =
        find_frame(stacks, held == NONE ? activity->python : held, OWNED_BY_FRAMEWORK, false);
    if (!frame)
        return;
    bool is_users = owner_of(stacks, frame) == OWNED_BY_USER;
    char *line = is_users && *culprit->site ? copy_text(culprit->site) : line_of(stacks, frame, 2);
    tally_add(&culprit->lines, line, time_ns);
    free(line);
}

/* When the last call before it began. */
static int64_t pause_of(const struct study *study, const struct activity *activity)
{
    const struct trace *trace = study->trace;
    const struct call *next = trace->calls + first_call_from(trace, activity->to_ns);
    return next > trace->calls + trace->first_started ? next[-1].start_ns : 0;
}

void blame_add(struct blame *blame, const struct study *study, const struct spans *window,
               int64_t from_ns, int64_t to_ns)
{
    int64_t idle_ns = gpu_idle_within(study, window, from_ns, to_ns), seen_ns = 0;
    int64_t length_ns = to_ns - from_ns, short_by_ns = or_zero(SAMPLE_SPACING_NS - length_ns);
    EACH_ACTIVITY(study, activity, from_ns, idle_ns ? to_ns : 0) {
        int64_t time_ns = gpu_idle_within(study, window, most(activity->from_ns, from_ns),
                                          least(activity->to_ns, to_ns));
        if (!time_ns || (blame->only_tid && *blame->only_tid != activity->spell->tid))
            continue;
        struct culprit *culprit = culprit_for(blame, study, activity);
        int64_t pause_ns = pause_of(study, activity);
        culprit->count += culprit->pause_ns != pause_ns;
        culprit->pause_ns = pause_ns;
        culprit->time_ns += time_ns;
        culprit->unseen_ns += scale(time_ns, short_by_ns, length_ns);
        tally_line(culprit, study->trace, activity, time_ns);
        for (unsigned bit = 0; bit < CLUE_COUNT; bit++)
            blame->clues_ns[bit] += activity->clues >> bit & 1 ? time_ns : 0;
        blame->seen_ns[activity->cause] += time_ns;
        seen_ns += time_ns;
    }
    blame->idle_ns += idle_ns;
    blame->missed_ns += length_ns < BRIEF_PAUSE_NS && !seen_ns ? idle_ns : 0;
    blame->lucky_pauses += short_by_ns && seen_ns;
}

#define EACH_CULPRIT(blame, name)                                                                  \
    for (struct culprit * (name) = map_first(&(blame)->culprits); (name); (name) = map_next(name))

/* They share out what was missed, as far as chance can explain that. */
void blame_estimate(struct blame *blame)
{
    if (blame->lucky_pauses < ENOUGH_SAMPLES)
        return;
    int64_t expected_ns = 0;
    EACH_CULPRIT(blame, culprit)
        add_capped(&expected_ns, culprit->unseen_ns);
    int64_t missed_ns = least(blame->missed_ns, scale(expected_ns, MISSED_PERCENT, 100));
    EACH_CULPRIT(blame, culprit)
        culprit->time_ns += scale(culprit->unseen_ns, missed_ns, expected_ns);
}

void blame_subtract(struct blame *blame, const struct blame *other, int64_t multiplier,
                    int64_t divisor)
{
    EACH_CULPRIT(other, usual) {
        int64_t left_ns = scale(usual->time_ns, multiplier, divisor);
        EACH_CULPRIT(blame, culprit) {
            if (culprit->cause != usual->cause || strcmp(culprit->site, usual->site) != 0)
                continue;
            int64_t taken_ns = least(left_ns, culprit->time_ns);
            culprit->time_ns -= taken_ns;
            left_ns -= taken_ns;
        }
    }
    blame->idle_ns = or_zero(blame->idle_ns - scale(other->idle_ns, multiplier, divisor));
}

static int by_time(const void *left, const void *right)
{
    const struct culprit *a = left, *b = right;
    return descending(a->time_ns, b->time_ns);
}

void blame_finish(struct blame *blame)
{
    map_sort(&blame->culprits, by_time);
    int64_t seen_ns = 0;
    EACH_CULPRIT(blame, culprit) {
        blame->causes_ns[culprit->cause] += culprit->time_ns;
        seen_ns += culprit->time_ns;
        tally_sort(&culprit->lines);
    }
    blame->idle_ns = most(blame->idle_ns, seen_ns);
}

const char *library_line(const struct map *lines, const char *site)
{
    const struct share *line = map_first(lines);
    int64_t all_ns = 0;
    for (const struct share *each = line; each; each = map_next(each))
        add_capped(&all_ns, each->time_ns);
    return line && strcmp(line->name, site) != 0 && reaches(line->time_ns, BOUND_PERCENT, all_ns)
               ? line->name
               : NULL;
}

enum cause leading_cause(const int64_t causes_ns[CAUSE_COUNT], int percent, int64_t whole_ns)
{
    enum cause leading = CAUSE_UNKNOWN + 1;
    int64_t known_ns = 0;
    for (enum cause cause = leading; cause < CAUSE_COUNT; cause++) {
        known_ns += causes_ns[cause];
        leading = causes_ns[cause] > causes_ns[leading] ? cause : leading;
    }
    return reaches(known_ns, percent, whole_ns) ? leading : CAUSE_UNKNOWN;
}

static void release_culprit(void *record)
{
    struct culprit *culprit = record;
    free(culprit->site);
    free(culprit->function);
    free(culprit->holder);
    map_clear(&culprit->lines, NULL);
}

void blame_release(struct blame *blame)
{
    map_clear(&blame->culprits, release_culprit);
}
