#include "analysis/watch/words.h"

#include "analysis/support/containers.h"

#include <ctype.h>
#include <inttypes.h>

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct figure time_in_words(int64_t ns)
{
    struct figure figure;
    if (ns < SECOND)
        return units_time(or_zero(ns));
    if (ns < 2 * MINUTE)
        snprintf(figure.text, sizeof figure.text, "%d s", (int)(ns / SECOND));
    else if (ns < HOUR)
        snprintf(figure.text, sizeof figure.text, "%d min", (int)(ns / MINUTE));
    else if (ns < 2 * DAY)
        snprintf(figure.text, sizeof figure.text, "%d h %d min", (int)(ns / HOUR),
                 (int)(ns % HOUR / MINUTE));
    else
        snprintf(figure.text, sizeof figure.text, "%d days", (int)(ns / DAY));
    return figure;
}

/* The first that has worked and is not over, or the nearest to that. */
static const struct follower *chief_of(const struct watch *watch)
{
    const struct follower *chief = NULL;
    int best = -1;
    EACH_MEMBER_OF(&watch->crew, each) {
        int merit = 2 * (each->state == watch->state) + follower_works(each);
        chief = merit > best ? each : chief;
        best = merit > best ? merit : best;
    }
    return chief;
}

int64_t next_burst_in_ns(const struct watch *watch)
{
    const struct follower *chief = chief_of(watch);
    if (!chief || !chief->feed.period_ns || chief->feed.has_stopped || is_over(watch->state) ||
        watch->state == STATE_READING || feed_is_recording(&chief->feed))
        return UNMEASURED;
    int64_t delay_ns = or_zero(follower_clock_ns(chief, chief->feed.delay_ns) - watch->now_ns);
    return delay_ns + chief->feed.period_ns - (watch->now_ns + delay_ns) % chief->feed.period_ns;
}

bool is_listed_rank(const struct watch *watch, const struct follower *follower)
{
    const struct process *process = &follower->opening.process;
    if (follower_works(follower) || follower->state == STATE_HUNG)
        return true;
    EACH_MEMBER_OF(&watch->crew, each)
        if (each != follower && follower_works(each) &&
            (!process->rank || each->opening.process.rank_number == process->rank_number))
            return false;
    return true;
}

static void say_recording(char **text, const struct watch *watch, const struct feed *feed)
{
    int64_t next_ns = next_burst_in_ns(watch);
    if (feed->has_stopped)
        append_text(text, " Recording has stopped at --max-size.");
    else if (next_ns != UNMEASURED)
        append_text(text, " The next burst is due in %s.",
                    time_in_words((next_ns + SECOND - 1) / SECOND * SECOND).text);
    else if (feed->period_ns)
        append_text(text, " A burst is being recorded.");
    else if (!feed_is_recording(feed))
        append_text(text, " Its window is shut, so nothing is being recorded.");
}

/* "Rank 3", "Rank 3 and 2 more", or "It" if the job is one process. */
static void say_those(char **text, const struct watch *watch, enum state state)
{
    int64_t count = 0;
    EACH_MEMBER_OF(&watch->crew, each) {
        if (each->state != state || count++)
            continue;
        char *name = process_name(&each->opening.process);
        *name = (char)toupper((unsigned char)*name);
        append_text(text, " %s", watch->crew.count > 1 ? name : "It");
        free(name);
    }
    if (count > 1)
        append_text(text, " and %s more", units_count(count - 1).text);
}

static bool has_any(const struct watch *watch, enum state state)
{
    EACH_MEMBER_OF(&watch->crew, each)
        if (each->state == state)
            return true;
    return false;
}

static bool has_worked(const struct watch *watch)
{
    EACH_MEMBER_OF(&watch->crew, each)
        if (follower_works(each))
            return true;
    return false;
}

static void say_stuck(char **text, const struct watch *watch, const struct follower *stuck)
{
    const struct feed *feed = &stuck->feed;
    struct figure quiet = time_in_words(stuck->quiet_ns);
    int64_t silence_ns = stuck->now_ns - feed->latest_ns;
    bool has_shut_out = stuck->state == STATE_IDLE && feed->period_ns && !feed_is_recording(feed);
    if (stuck->state == STATE_HUNG)
        append_text(text, "Hung for %s.", quiet.text);
    else if (feed->period_ns && stuck->empty_bursts >= EMPTY_BURSTS)
        append_text(text,
                    "No GPU work in the last %s bursts, and none seen for %s. A call that hung "
                    "between bursts would have no row.",
                    units_count(stuck->empty_bursts).text, quiet.text);
    else if (has_shut_out)
        append_text(text, "A burst is overdue, and no GPU work was seen for %s.", quiet.text);
    else
        append_text(text, "No GPU work for %s.", quiet.text);
    if (*watch->run.hang.hang)
        append_text(text, " %s", watch->run.hang.hang);
    if (stuck->presence == PRESENCE_UNKNOWN && silence_ns >= most(SECOND, feed->period_ns))
        append_text(text,
                    " Its trace has been silent for %s, and its process cannot be seen from here, "
                    "so it may have been killed.",
                    time_in_words(silence_ns).text);
}

static void say_ending(char **text, const struct watch *watch)
{
    int64_t end_ns = 0, wall_ns = 0;
    EACH_MEMBER_OF(&watch->crew, each) {
        end_ns = most(end_ns, follower_clock_ns(each, each->feed.latest_ns));
        wall_ns = most(wall_ns, each->feed.latest_ns);
    }
    append_text(text, "%s at %s UTC", watch->state == STATE_ENDED ? "Ended" : "Last seen",
                utc_time(end_ns).text);
    if (watch->now_ns - end_ns >= 2 * MINUTE)
        append_text(text, ", %s ago", time_in_words(watch->now_ns - end_ns).text);
    append_text(text, ", after %s%s.", time_in_words(wall_ns).text,
                has_worked(watch) ? "" : " with no GPU work recorded");
}

static void say_waiting(char **text, const struct watch *watch)
{
    append_text(text, "Waiting for a trace at ");
    for (size_t i = 0; i < watch->operand_count; i++)
        append_text(text, "%s%s", i ? ", " : "",
                    strcmp(watch->operands[i], ".") == 0 ? "./" : watch->operands[i]);
    append_text(text, ". A process begins one at its first CUDA call.");
}

char *state_text(const struct watch *watch)
{
    char *text = copy_text("");
    const struct follower *chief = chief_of(watch), *stuck = watch_stuck_follower(watch);
    if (!chief) {
        say_waiting(&text, watch);
    } else if (stuck) {
        say_stuck(&text, watch, stuck);
    } else if (is_over(watch->state)) {
        say_ending(&text, watch);
    } else if (watch->state == STATE_READING) {
        append_text(&text, "Still reading, so this is not yet the present.");
    } else {
        append_text(&text, "Running for %s%s.", time_in_words(chief->now_ns).text,
                    watch->state != STATE_STARTING ? ""
                    : has_worked(watch) ? ", but no process that is left has given the GPU work"
                                        : ", with no GPU work recorded yet");
        say_recording(&text, watch, &chief->feed);
    }
    if (has_any(watch, STATE_DIED)) {
        say_those(&text, watch, STATE_DIED);
        append_text(&text,
                    " was killed or crashed: the process is gone, and its trace has no end.");
    }
    if (watch->state == STATE_DIED && *watch->run.hang.hang)
        append_text(&text, " Before that: %s", watch->run.hang.hang);
    if (has_any(watch, STATE_CUT_SHORT)) {
        say_those(&text, watch, STATE_CUT_SHORT);
        append_text(&text, " could not write its trace, and may be running on.");
    }
    return text;
}

static void take_and_free(doubt_taker *take, void *context, const char *kind, char *message)
{
    take(context, kind, message);
    free(message);
}

static int64_t missing_ranks(const struct crew *crew, int64_t *ranks)
{
    int64_t present = 0, last = UNMEASURED;
    *ranks = 0;
    EACH_MEMBER_OF(crew, each) {
        const struct process *process = &each->opening.process;
        *ranks = most(*ranks, process->ranks);
        present += process->rank_number > last;
        last = process->rank_number;
    }
    return present ? or_zero(*ranks - present) : 0;
}

/* Of each kind the first, since ranks would repeat it. */
static void list_doubts_of_files(const struct crew *crew, doubt_taker *take, void *context)
{
    const struct listed_file *file = map_first(&crew->listing.files);
    while (file && !file->problem)
        file = map_next(file);
    if (file)
        take_and_free(take, context, "unreadable",
                      format_text("%s: %s", file->path, file->problem));
    const struct follower *damaged = NULL, *unwritten = NULL, *crowded = NULL;
    EACH_MEMBER_OF(crew, each) {
        damaged = !damaged && each->damage ? each : damaged;
        unwritten = !unwritten && each->feed.write_error ? each : unwritten;
        crowded = !crowded && each->feed.fact_bytes >= MOST_FACT_BYTES ? each : crowded;
    }
    if (unwritten)
        take_and_free(take, context, "cut_short",
                      format_text("%s could not be written: %.100s", follower_path(unwritten),
                                  unwritten->feed.write_error));
    if (damaged)
        take_and_free(take, context, "unreadable",
                      format_text("%s; that part was left out", damaged->damage));
    if (crowded)
        take_and_free(take, context, "skipped",
                      format_text("%s has more sites and stacks than are held, so later ones may "
                                  "lack their names",
                                  follower_path(crowded)));
}

void list_doubts(const struct watch *watch, doubt_taker *take, void *context)
{
    const struct crew *crew = &watch->crew;
    const struct insight *run = &watch->run;
    const char *const problems[] = {run->present.problem, run->hang.problem, run->history.problem};
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        if (*problems[i]) {
            take_and_free(take, context, "unreadable",
                          format_text("the study failed: %s", problems[i]));
            break;
        }
    }
    list_doubts_of_files(crew, take, context);
    int64_t ranks = 0, missing = missing_ranks(crew, &ranks), skipped_bytes = 0;
    if (missing)
        take_and_free(take, context, "missing_ranks",
                      format_text("%" PRId64 " of the %" PRId64 " ranks %s no trace here", missing,
                                  ranks, plural(missing, "has", "have")));
    if (crew->left_out)
        take_and_free(take, context, "several_runs",
                      format_text("%zu running %s of other runs %s left out; name a run's files to "
                                  "watch it",
                                  crew->left_out,
                                  plural((int64_t)crew->left_out, "process", "processes"),
                                  plural((int64_t)crew->left_out, "is", "are")));
    if (crew->listing.is_partial)
        take(context, "skipped",
             "the folders have too many files to search through; name the one with the traces");
    for (size_t i = 0; i < run->present.warning_count; i++)
        take(context, run->present.warnings[i].kind, run->present.warnings[i].message);
    EACH_MEMBER_OF(crew, each)
        skipped_bytes += each->skipped_bytes;
    if (skipped_bytes)
        take_and_free(take, context, "skipped",
                      format_text("%s of earlier rows were skipped to reach the present; 'syncprof "
                                  "report' reads them all",
                                  units_bytes(skipped_bytes).text));
}
