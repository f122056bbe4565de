#include "analysis/watch/reading.h"

#include "analysis/findings/rules.h"
#include "analysis/job/pipeline.h"
#include "analysis/render/report_rows.h"
#include "analysis/study/tally.h"
#include "analysis/support/units.h"
#include "analysis/support/utf8.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXCERPT_FOLDER "/proc/self/fd/"
#define SLOWDOWN "slowdown"
/* Of the processes that wait in different places, so many are named. */
#define PLACES_NAMED 3

/* What the child shares with its parent. */
struct answer {
    struct reading reading;
    int64_t studied_bytes;
    struct share_of_job shares[];
};

struct inquiry {
    struct answer *answer;
    struct follower *const *followers;
    char **paths;
    size_t count;
};

static size_t place_of_path(const struct inquiry *inquiry, const char *path, size_t bytes)
{
    size_t place = 0;
    while (place < inquiry->count &&
           (strncmp(inquiry->paths[place], path, bytes) != 0 || inquiry->paths[place][bytes]))
        place++;
    return place;
}

static const struct follower *follower_at(const struct inquiry *inquiry, const char *path)
{
    size_t place = path ? place_of_path(inquiry, path, strlen(path)) : inquiry->count;
    return inquiry->followers[place < inquiry->count ? place : 0];
}

/* Copies as much as fits, with the traces' names in place of the excerpts'. */
static void tell(const struct inquiry *inquiry, char *to, size_t room, const char *text)
{
    char *own = copy_text("");
    text = text ? text : "";
    for (const char *at; (at = strstr(text, EXCERPT_FOLDER));) {
        size_t bytes = strlen(EXCERPT_FOLDER) + strspn(at + strlen(EXCERPT_FOLDER), "0123456789");
        size_t place = place_of_path(inquiry, at, bytes);
        bool is_ours = place < inquiry->count;
        append_text(&own, "%.*s%s", (int)(at - text) + (is_ours ? 0 : (int)bytes), text,
                    is_ours ? follower_path(inquiry->followers[place]) : "");
        text = at + bytes;
    }
    append_text(&own, "%s", text);
    size_t bytes = strnlen(own, room - 1);
    while (bytes && (own[bytes] & 0xC0) == 0x80)
        bytes--;
    snprintf(to, room, "%.*s", (int)bytes, own);
    free(own);
}

#define TELL(field, text) tell(inquiry, field, sizeof(field), text)

static void tell_and_free(const struct inquiry *inquiry, char *to, size_t room, char *text)
{
    tell(inquiry, to, room, text);
    free(text);
}

#define TELL_AND_FREE(field, text) tell_and_free(inquiry, field, sizeof(field), text)

static int64_t clock_of(const struct inquiry *inquiry, const struct finding *finding,
                        const char *key)
{
    int64_t time_ns = finding_noted(finding, key);
    return time_ns == UNMEASURED ? UNMEASURED
                                 : follower_clock_ns(follower_at(inquiry, finding->path), time_ns);
}

static void tell_finding(const struct inquiry *inquiry, const struct profile *profile,
                         bool wants_slowdown)
{
    const struct finding *finding = map_first(&profile->findings.list);
    while (finding && (strcmp(finding->kind, SLOWDOWN) == 0) != wants_slowdown)
        finding = map_next(finding);
    if (!finding)
        return;
    struct told_finding *told = &inquiry->answer->reading.finding;
    *told = (struct told_finding){.rank = finding_noted(finding, "rank"),
                                  .before_ns = finding_noted(finding, "before_ns"),
                                  .after_ns = finding_noted(finding, "after_ns"),
                                  .earliest_ns = clock_of(inquiry, finding, "earliest_ns"),
                                  .latest_ns = clock_of(inquiry, finding, "latest_ns"),
                                  .ended_ns = clock_of(inquiry, finding, "ended_ns")};
    TELL(told->kind, finding->kind);
    TELL(told->cause, finding->cause);
    TELL(told->site, finding->site);
    TELL(told->message, finding->message);
    TELL(told->remedy, finding->remedy);
    TELL_AND_FREE(told->whereabouts, finding_whereabouts(finding));
}

/* The others may be only of the excerpt, or of a trace that is still being written. */
static bool is_of_the_job(enum warning_kind kind)
{
    return (kind >= WARNING_DROPPED_ROWS && kind <= WARNING_DROPPED_CLOCK_READS) ||
           kind == WARNING_CUDA_FAILED ||
           (kind >= FIRST_MILD_WARNING && kind != WARNING_WINDOW && kind != WARNING_MANY_STEPS);
}

static void tell_warnings(const struct inquiry *inquiry, const struct profile *profile)
{
    struct reading *reading = &inquiry->answer->reading;
    for (const struct warning *each = map_first(&profile->warnings);
         each && reading->warning_count < MOST_WARNINGS; each = next_new_warning(each)) {
        if (!is_of_the_job(each->kind))
            continue;
        struct told_warning *told = &reading->warnings[reading->warning_count++];
        TELL(told->kind, warning_kind_name(each->kind));
        TELL_AND_FREE(told->message, folded_warning_text(each, inquiry->count > 1));
    }
}

static int64_t share_per_mille(int64_t part_ns, int64_t whole_ns)
{
    return part_ns == UNMEASURED || whole_ns <= 0
               ? UNMEASURED
               : per_mille_of(up_to(part_ns, whole_ns), whole_ns);
}

/* A role is a constant, and so has the same address in the parent. */
static void tell_shares(const struct inquiry *inquiry, const struct job *job)
{
    for (const struct member *each = map_first(&job->members); each; each = map_next(each)) {
        size_t place = place_of_path(inquiry, each->path, strlen(each->path));
        if (place < inquiry->count && each->process->works)
            inquiry->answer->shares[place] = (struct share_of_job){
                each->role, share_per_mille(each->gpu_busy_ns, each->steady_ns),
                job->peers > 1 ? share_per_mille(each->peers_ns, each->steady_ns) : UNMEASURED};
    }
}

static void tell_present(const struct inquiry *inquiry, const struct profile *profile)
{
    struct reading *reading = &inquiry->answer->reading;
    const struct wall *wall = &profile->model.wall;
    const struct pace *pace = &profile->model.pace;
    const struct follower *first =
        follower_at(inquiry, pace->count ? profile->steps.process->path : NULL);
    for (size_t i = 0; !first->present.to_ns && i < inquiry->count; i++)
        first = inquiry->followers[i];
    tell_warnings(inquiry, profile);
    if (!first->present.to_ns)
        return;
    reading->from_ns = follower_clock_ns(first, first->present.from_ns);
    reading->to_ns = follower_clock_ns(first, first->present.to_ns);
    reading->gpu_per_mille = wall->gpu_unknown
                                 ? UNMEASURED
                                 : share_per_mille(wall->judged.gpu_ns[GPU_WORK], judged_ns(wall));
    reading->gpu_share =
        units_share(least(wall->judged.gpu_ns[GPU_WORK], judged_ns(wall)), judged_ns(wall));
    reading->is_estimated = wall->gpu_estimated;
    reading->is_of_step = pace->leads;
    TELL(reading->verdict_kind, profile->verdict.kind);
    TELL(reading->verdict, profile->verdict.kind ? profile->verdict.message : NULL);
    tell_finding(inquiry, profile, false);
    tell_shares(inquiry, &profile->job);
    if (!pace->count)
        return;
    reading->steps = pace->count;
    reading->step_ns = pace->median_ns;
    reading->step_p95_ns = pace->p95_ns;
    reading->chart_columns = profile->steps.chart_columns;
    memcpy(reading->chart_ns, profile->steps.chart_ns, sizeof reading->chart_ns);
    TELL_AND_FREE(reading->step_figures, steps_figures(profile));
    TELL_AND_FREE(reading->phases, phases_text(profile));
}

static void say_unfinished_work(char **text, const struct process *process,
                                const struct trace *trace)
{
    const struct call *oldest = NULL;
    int64_t count = 0;
    for (uint32_t i = 0; i < trace->pending_count; i++) {
        if (trace->pending[i].awaits_gpu && !trace->pending[i].has_ended && !count++)
            oldest = &trace->pending[i].call;
    }
    if (!oldest)
        return;
    char *name = short_name(label_title(label_at(trace, oldest->label)));
    const char *site = site_of(trace, oldest->place);
    /* CUPTI holds back the times of work that has ended too. */
    if (count > 1 && !used_events(process))
        append_text(text, ", and its GPU has not finished one of %s operations, from",
                    units_count(count).text);
    else
        append_text(text, ", and its GPU has not finished");
    append_text(text, " `%s`%s%s", name, *site ? " at " : "", site);
    free(name);
}

static void take_place(void *text, const struct process *process, struct study *study)
{
    struct standing standing = standing_of(&(struct matching){0}, process, study);
    append_text(text, "%s", standing.where);
    if (!standing.is_held_back)
        say_unfinished_work(text, process, study->trace);
    standing_release(&standing);
}

/* The caller frees it. */
static char *place_in(const char *path)
{
    char *text = copy_text("");
    struct process process;
    struct map warnings = {0};
    struct totals totals = {0};
    process_init(&process, path);
    pipeline_run(&(struct pipeline){.selection = &(struct selection){0},
                                    .warnings = &warnings,
                                    .totals = &totals,
                                    .take = take_place,
                                    .context = &text},
                 &process);
    process_release(&process);
    warnings_release(&warnings);
    return text;
}

static void release_text(void *record)
{
    free(*(char **)record);
}

/* Processes in one place are named once. */
static void say_places(char **text, const struct inquiry *inquiry)
{
    struct place_of_some {
        char *text;
        const struct follower *first;
        int64_t others;
    } * place;
    struct map places = {0};
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct follower *follower = inquiry->followers[i];
        if (follower->state != STATE_HUNG && follower->state != STATE_IDLE)
            continue;
        char *where = place_in(inquiry->paths[i]);
        place = map_obtain(&places, where, strlen(where), sizeof *place);
        free(place->text);
        *place = (struct place_of_some){where, place->first ? place->first : follower,
                                        place->others + (place->first != NULL)};
    }
    size_t said = 0;
    for (place = map_first(&places); place && said++ < PLACES_NAMED; place = map_next(place)) {
        char *name = process_name(&place->first->opening.process);
        *name = (char)toupper((unsigned char)*name);
        append_text(text, "%s%s %s", **text ? " " : "", inquiry->count > 1 ? name : "It",
                    place->text);
        if (place->others)
            append_text(text, "; likewise %s more", units_count(place->others).text);
        append_text(text, ".");
        free(name);
    }
    map_clear(&places, release_text);
}

static void tell_hang(const struct inquiry *inquiry, const struct profile *profile)
{
    struct reading *reading = &inquiry->answer->reading;
    const struct job_hang *hang = &profile->job.hang;
    char *text = copy_text("");
    if (hang->is_stuck) {
        bool has_lead = strncmp(hang->message, ENDED_WHILE_STUCK, strlen(ENDED_WHILE_STUCK)) == 0;
        append_text(&text, "%s", hang->message + (has_lead ? strlen(ENDED_WHILE_STUCK) : 0));
        *text = (char)toupper((unsigned char)*text);
        char *doubt = strstr(text, ONLY_KILLED);
        if (doubt)
            memcpy(doubt, ".", sizeof ".");
        tell_finding(inquiry, profile, false);
    }
    if (!hang->is_stuck || !hang->absent)
        say_places(&text, inquiry);
    TELL_AND_FREE(reading->hang, text);
}

/* Where the earliest of the present bursts begins, each by its own trace's clock; or 0. */
static int64_t burst_from_ns(const struct inquiry *inquiry)
{
    int64_t from_ns = INT64_MAX;
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct extent *present = &inquiry->followers[i]->present;
        if (present->to_ns)
            from_ns = least(from_ns, present->burst_ns == UNMEASURED ? 0 : present->from_ns);
    }
    for (size_t i = 0; from_ns != INT64_MAX && i < inquiry->count; i++) {
        const struct history *history = &inquiry->followers[i]->history;
        if (history->count && history->stretches->extent.to_ns <= from_ns)
            return from_ns;
    }
    return 0;
}

static bool write_excerpts(const struct inquiry *inquiry, enum question question, int64_t from_ns)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct follower *each = inquiry->followers[i];
        int file = memfd_create("excerpt", MFD_CLOEXEC);
        FILE *out = file < 0 ? NULL : fdopen(file, "w");
        if (!out)
            return false;
        if (question == ASK_HISTORY)
            excerpt_write_history(out, &each->feed, &each->history, &each->present);
        else if (question == ASK_HANG)
            excerpt_write_hang(out, &each->feed, &each->present, each->now_ns);
        else
            excerpt_write_present(out, &each->feed, &each->history, &each->present, from_ns);
        if (fflush(out) != 0 || ferror(out))
            return false;
        inquiry->answer->studied_bytes += ftello(out);
        inquiry->paths[i] = format_text(EXCERPT_FOLDER "%d", file);
    }
    return true;
}

/* The pipeline says on stderr why it fails. */
static _Noreturn void answer_in_child(struct inquiry *inquiry, enum question question, int log)
{
    struct reading *reading = &inquiry->answer->reading;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log, STDERR_FILENO);
    inquiry->paths = allocate_array(inquiry->count, sizeof *inquiry->paths);
    struct selection selection = {.from_ns = question == ASK_PRESENT ? burst_from_ns(inquiry) : 0};
    if (!write_excerpts(inquiry, question, selection.from_ns)) {
        snprintf(reading->problem, sizeof reading->problem, "no room for an excerpt: %s",
                 strerror(errno));
        _exit(EXIT_SUCCESS);
    }
    struct profile *profile = profile_load(inquiry->paths, inquiry->count, &selection, false);
    char said[SENTENCES_BYTES] = "";
    if (!profile && pread(log, said, sizeof said - 1, 0) > 0) {
        said[strcspn(said, "\n")] = '\0';
        TELL_AND_FREE(reading->problem,
                      format_text("in its excerpt of %s", strchrnul(said, ' ') + 1));
    }
    if (profile && question == ASK_PRESENT)
        tell_present(inquiry, profile);
    else if (profile && question == ASK_HANG)
        tell_hang(inquiry, profile);
    else if (profile)
        tell_finding(inquiry, profile, true);
    _exit(EXIT_SUCCESS);
}

int64_t reading_make(struct reading *reading, enum question question,
                     struct follower *const *followers, size_t count)
{
    size_t bytes = sizeof(struct answer) + count * sizeof(struct share_of_job);
    struct answer *answer =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answer == MAP_FAILED)
        memory_exhausted();
    for (size_t i = 0; i < count; i++)
        answer->shares[i] = (struct share_of_job){NULL, UNMEASURED, UNMEASURED};
    int log = memfd_create("messages", MFD_CLOEXEC), status = 0;
    pid_t child = log < 0 ? -1 : fork();
    if (!child)
        answer_in_child(&(struct inquiry){answer, followers, .count = count}, question, log);
    bool has_run = child > 0 && waitpid(child, &status, 0) == child;
    *reading = has_run && !status ? answer->reading : (struct reading){0};
    if (!has_run || status)
        snprintf(reading->problem, sizeof reading->problem, "%s",
                 !has_run              ? strerror(errno)
                 : WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                       : "out of memory");
    for (size_t i = 0; question == ASK_PRESENT && i < count; i++)
        followers[i]->new_share = answer->shares[i];
    int64_t studied_bytes = answer->studied_bytes;
    munmap(answer, bytes);
    if (log >= 0)
        close(log);
    return studied_bytes;
}
