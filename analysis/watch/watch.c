#include "analysis/watch/watch.h"

#include "analysis/support/containers.h"

#include <time.h>

static int64_t clock_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static int64_t hang_ns(const struct watch *watch)
{
    return watch->hang_after_ns ? watch->hang_after_ns
                                : most(HANG_NS, scale(watch->run.step_ns, HANG_STEPS, 1));
}

/* A process that sits idle beside one that runs only helps it. One that hangs holds up the rest. */
static enum state state_of_job(const struct crew *crew)
{
    static const enum state order[] = {STATE_READING,  STATE_HUNG, STATE_RUNNING,   STATE_IDLE,
                                       STATE_STARTING, STATE_DIED, STATE_CUT_SHORT, STATE_ENDED};
    bool has[STATE_COUNT] = {false};
    EACH_MEMBER_OF(crew, each)
        has[each->state] = true;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (has[order[i]])
            return order[i];
    return STATE_WAITING;
}

static void judge(struct watch *watch)
{
    EACH_MEMBER_OF(&watch->crew, each)
        follower_judge(each, watch->now_ns, hang_ns(watch));
    watch->state = state_of_job(&watch->crew);
}

const struct follower *watch_stuck_follower(const struct watch *watch)
{
    const struct follower *found = NULL;
    EACH_MEMBER_OF(&watch->crew, each)
        if ((each->state == STATE_HUNG || each->state == STATE_IDLE) &&
            each->state == watch->state && (!found || each->quiet_ns < found->quiet_ns))
            found = each;
    return found;
}

/* Those that a question is about. The caller frees the list. */
struct panel {
    struct follower **list;
    size_t count;
};

/* A process whose last work is long past has no part in the present. */
static struct panel panel_for(const struct watch *watch, enum question question)
{
    struct panel panel = {allocate_array(watch->crew.count, sizeof(void *)), 0};
    int64_t latest_ns = 0;
    EACH_MEMBER_OF(&watch->crew, each)
        if (each->present.to_ns)
            latest_ns = most(latest_ns, follower_clock_ns(each, each->present.to_ns));
    EACH_MEMBER_OF(&watch->crew, each) {
        int64_t allowed_ns = each->feed.period_ns + most(PRESENT_NS, hang_ns(watch));
        bool is_past = each->present.to_ns &&
                       follower_clock_ns(each, each->present.to_ns) < latest_ns - allowed_ns;
        if (question == ASK_HANG || (!is_past && (question == ASK_PRESENT || each->history.count)))
            panel.list[panel.count++] = each;
    }
    return panel;
}

static int64_t ask(const struct watch *watch, enum question question, struct reading *reading)
{
    struct panel panel = panel_for(watch, question);
    int64_t bytes = panel.count ? reading_make(reading, question, panel.list, panel.count) : 0;
    free((void *)panel.list);
    return bytes + STUDY_BYTES;
}

/* Gives whether any has moved since it was last studied. */
static bool find_present(struct watch *watch, int64_t step_ns)
{
    bool has_moved = watch->crew.count != watch->run.studied_count;
    EACH_MEMBER_OF(&watch->crew, each) {
        each->present = excerpt_present(&each->feed, step_ns);
        /* Its `end` row counts, since its last step is then known to be whole. */
        each->present.rows += each->state == STATE_ENDED;
        has_moved |= each->present.to_ns != each->studied.to_ns ||
                     each->present.rows != each->studied.rows ||
                     each->present.is_unfinished != each->studied.is_unfinished;
    }
    return has_moved;
}

static bool holds_more_than_present(const struct crew *crew)
{
    EACH_MEMBER_OF(crew, each)
        if (each->present.from_ns > excerpt_present(&each->feed, INT64_MAX).from_ns)
            return true;
    return false;
}

/* What is known of the last whole burst says more than the start of this one. */
static bool awaits_end_of_burst(const struct watch *watch)
{
    EACH_MEMBER_OF(&watch->crew, each)
        if (each->present.is_unfinished && each->state == STATE_RUNNING)
            return watch->run.present.steps > 0;
    return false;
}

static int64_t study_present(struct watch *watch)
{
    struct insight *run = &watch->run;
    int64_t bytes = 0;
    if (!find_present(watch, run->step_ns) || awaits_end_of_burst(watch))
        return bytes;
    struct reading present = {0};
    if (run->present.to_ns - run->widened_ns >= WIDE_LOOK_EVERY_NS || !run->widened_ns) {
        if (holds_more_than_present(&watch->crew)) {
            find_present(watch, INT64_MAX);
            bytes += ask(watch, ASK_PRESENT, &present);
            run->step_ns = present.step_ns;
            run->widened_ns = present.to_ns;
            find_present(watch, run->step_ns);
        }
    }
    EACH_MEMBER_OF(&watch->crew, each) {
        each->new_share = (struct share_of_job){NULL, UNMEASURED, UNMEASURED};
        each->studied = each->present;
    }
    run->studied_count = watch->crew.count;
    bytes += ask(watch, ASK_PRESENT, &present);
    /* A burst that caught only a program's ending says nothing of how it ran. */
    if (is_over(watch->state) && run->present.steps && !present.steps && !*present.problem) {
        EACH_MEMBER_OF(&watch->crew, each)
            each->present = (struct extent){.burst_ns = UNMEASURED};
        return bytes;
    }
    run->present = present;
    EACH_MEMBER_OF(&watch->crew, each)
        each->share = each->new_share;
    run->step_ns = run->present.step_ns ? run->present.step_ns : run->step_ns;
    return bytes;
}

static void keep_stretches(struct watch *watch)
{
    struct insight *run = &watch->run;
    enum addition first = ADDED_NOTHING;
    bool is_first = true;
    EACH_MEMBER_OF(&watch->crew, each) {
        enum addition addition =
            history_add(&each->history, &each->feed, &each->present, run->present.step_ns);
        /* What lies between windows that the program chooses is no like stretch of its loop. */
        run->owes_history |= addition && !each->feed.has_trigger && each->history.count > 1;
        first = is_first ? addition : first;
        is_first &= !each->share.role;
    }
    if (!first || !run->present.steps)
        return;
    run->trend_count -= first == ADDED_AGAIN && run->trend_count &&
                        run->trend[run->trend_count - 1].time_ns == run->present.from_ns;
    if (run->trend_count == TREND_POINTS)
        memmove(run->trend, run->trend + 1, --run->trend_count * sizeof *run->trend);
    run->trend[run->trend_count++] =
        (struct trend_point){run->present.from_ns, run->present.step_ns};
}

static bool has_lately_changed(const struct insight *run)
{
    int64_t least_ns = INT64_MAX, most_ns = 0;
    for (size_t i = run->trend_count;
         i-- && run->trend_count - i <= (size_t)2 * STRETCHES_BEFORE_SLOWDOWN;) {
        least_ns = least(least_ns, run->trend[i].step_ns);
        most_ns = most(most_ns, run->trend[i].step_ns);
    }
    return reaches(most_ns, CHANGED_STEP_PERCENT, least_ns);
}

/* Whether its median could hide a change late in it. */
static bool is_uneven(const struct reading *present)
{
    return !present->steps || reaches(present->step_p95_ns, UNEVEN_STEP_PERCENT, present->step_ns);
}

/* The trend is of one process, and so cannot show that the others are steady. */
static bool may_have_slowed(const struct watch *watch, bool is_behind)
{
    const struct insight *run = &watch->run;
    return has_lately_changed(run) ||
           (!is_behind && (*run->history.finding.kind || watch->crew.count > 1 ||
                           (watch->crew.members[0]->feed.period_ns && is_uneven(&run->present))));
}

static int64_t own_time_ns(const struct follower *follower, int64_t clock_ns)
{
    return clock_ns == UNMEASURED ? UNMEASURED : or_zero(clock_ns - follower_clock_ns(follower, 0));
}

static int64_t study_history(struct watch *watch)
{
    struct insight *run = &watch->run;
    const struct told_finding *slowdown = &run->history.finding;
    int64_t bytes = ask(watch, ASK_HISTORY, &run->history);
    run->owes_history = false;
    if (*run->history.problem)
        return bytes;
    EACH_MEMBER_OF(&watch->crew, each)
        history_pin(&each->history,
                    own_time_ns(each, *slowdown->kind ? slowdown->latest_ns : UNMEASURED),
                    own_time_ns(each, *slowdown->kind ? slowdown->ended_ns : UNMEASURED));
    return bytes;
}

static bool is_settling(const struct watch *watch)
{
    EACH_MEMBER_OF(&watch->crew, each)
        if (follower_is_settling(each) && !watch->is_once)
            return true;
    return false;
}

/* Goes from stretch to stretch while it may, so that it sees what it would have seen live. */
static void catch_up(struct watch *watch)
{
    struct insight *run = &watch->run;
    bool is_first = !run->has_read;
    int64_t left_bytes = is_first ? FIRST_UPDATE_BYTES : UPDATE_BYTES;
    run->has_read = true;
    for (bool is_behind = true; is_behind;) {
        bool hurries = left_bytes <= 0, is_due = false;
        int64_t each_bytes = least(left_bytes, UPDATE_BYTES) / (int64_t)watch->crew.count + 1;
        int64_t backlog_bytes = 0;
        is_behind = false;
        EACH_MEMBER_OF(&watch->crew, each) {
            if (hurries)
                follower_hurry(each);
            else
                left_bytes -= follower_read(each, each_bytes);
            is_behind |= each->is_behind && !hurries;
            is_due |= history_is_due(&each->history, &each->feed);
            add_capped(&backlog_bytes, follower_backlog(each));
        }
        if (backlog_bytes > FIRST_UPDATE_BYTES && is_first) {
            left_bytes -= FIRST_UPDATE_BYTES - UPDATE_BYTES;
            is_first = false;
        }
        judge(watch);
        if (is_behind ? !is_due : is_settling(watch))
            continue;
        left_bytes -= study_present(watch);
        keep_stretches(watch);
        if (run->owes_history && may_have_slowed(watch, is_behind))
            left_bytes -= study_history(watch);
    }
    judge(watch);
}

/* What it said last is kept for a job that dies of it. */
static void study_hang(struct watch *watch, bool has_changed)
{
    struct insight *run = &watch->run;
    if (watch->state == STATE_DIED)
        return;
    if (!watch_stuck_follower(watch)) {
        run->hang = (struct reading){0};
    } else if (has_changed || llabs(watch->now_ns - run->hang_studied_ns) >= HANG_NS) {
        ask(watch, ASK_HANG, &run->hang);
        run->hang_studied_ns = watch->now_ns;
    }
}

/* FNV-1a. */
static void mix(uint64_t *digest, int64_t number)
{
    *digest = (*digest ^ (uint64_t)number) * UINT64_C(0x100000001B3);
}

static void mix_text(uint64_t *digest, const char *text)
{
    do
        mix(digest, *text);
    while (*text++);
}

static uint64_t digest_of_states(const struct watch *watch)
{
    uint64_t digest = 1;
    EACH_MEMBER_OF(&watch->crew, each) {
        mix(&digest, each->state);
        mix(&digest, each->damages > 0);
        mix(&digest, each->state == STATE_HUNG ? (int64_t)map_count(&each->feed.pending) : 0);
        mix_text(&digest, each->opening.key);
    }
    return digest;
}

bool watch_update(struct watch *watch)
{
    struct insight *run = &watch->run;
    watch->now_ns = clock_now_ns();
    if (crew_refresh(&watch->crew, watch->operands, watch->operand_count, watch->now_ns))
        *run = (struct insight){0};
    if (watch->crew.count)
        catch_up(watch);
    else
        watch->state = STATE_WAITING;
    uint64_t digest = digest_of_states(watch), before = watch->digest;
    study_hang(watch, digest != run->states_digest);
    run->states_digest = digest;
    mix(&digest, run->present.to_ns);
    mix(&digest, run->present.steps);
    mix_text(&digest, run->present.verdict);
    mix_text(&digest, run->present.problem);
    mix_text(&digest, run->hang.hang);
    mix_text(&digest, run->history.finding.message);
    watch->digest = digest;
    return digest != before;
}

int64_t watch_news_in_ns(const struct watch *watch)
{
    EACH_MEMBER_OF(&watch->crew, each) {
        const struct feed *feed = &each->feed;
        if (feed->period_ns > 0 && !is_over(each->state)) {
            int64_t written_ns = up_to(feed->duration_ns, feed->period_ns) + BURST_WRITTEN_NS;
            return feed->period_ns - or_zero(clock_now_ns() - written_ns) % feed->period_ns;
        }
    }
    return INT64_MAX;
}

void watch_release(struct watch *watch)
{
    crew_release(&watch->crew);
}
