#include "analysis/launcher/earlier.h"

#include "analysis/launcher/aside.h"
#include "analysis/launcher/environment.h"
#include "analysis/launcher/traces.h"
#include "analysis/support/output.h"
#include "analysis/trace/process.h"
#include "format/part_name.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ASIDE ".earlier"
/* The library goes further, but only where pids repeat. */
#define ATTEMPTS_KNOWN 9

struct earlier {
    struct process process;
    struct stat status;
};

static bool is_it_or_its_part(const char *path, const char *name)
{
    char whole[PATH_MAX];
    return strcmp(path, name) == 0 || (part_name_parse(path, whole) && strcmp(whole, name) == 0);
}

/* Unlike a copy that the user has kept, as t.baseline.csv. */
static bool has_own_name(const struct process *process, const char *pattern)
{
    char *wanted = NULL, varied[PATH_MAX];
    size_t length = 0;
    FILE *out = open_memstream(&wanted, &length);
    if (!out)
        memory_exhausted();
    pattern_print(out, pattern,
                  (struct trace_owner){process->host ? process->host : "", process->pid,
                                       process->rank_number});
    fclose(out);
    bool is_own = is_it_or_its_part(process->path, wanted);
    for (int attempt = 1; !is_own && attempt <= ATTEMPTS_KNOWN; attempt++)
        is_own = trace_name_vary(varied, wanted, process->pid, attempt) &&
                 is_it_or_its_part(process->path, varied);
    free(wanted);
    return is_own;
}

/* Inside a launcher, other ranks' files are for their own `run`s. */
static bool is_ours_to_move(const struct process *process)
{
    long rank = environment_rank(NULL);
    return rank < 0 || process->rank_number == rank;
}

struct map earlier_find(const char *pattern)
{
    struct map earlier = {0};
    if (pattern_has(pattern, "p"))
        return earlier;
    struct trace_list named = traces_named_by(pattern);
    for (size_t i = 0; i < named.count; i++) {
        const char *path = named.paths[i];
        struct earlier found;
        process_init(&found.process, path);
        /* A link, such as /dev/stdout, is the user's own. */
        if (lstat(path, &found.status) == 0 && S_ISREG(found.status.st_mode) &&
            !is_our_own_output(&found.status) &&
            process_read(&found.process, false, &(struct problem){0}) &&
            has_own_name(&found.process, pattern) && is_ours_to_move(&found.process))
            *(struct earlier *)map_add(&earlier, path, strlen(path), sizeof found) = found;
        else
            process_release(&found.process);
    }
    trace_list_release(&named);
    return earlier;
}

static bool is_untouched(const struct earlier *each)
{
    struct stat now;
    const struct stat *then = &each->status;
    return stat(each->process.path, &now) == 0 && now.st_ino == then->st_ino &&
           now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static const char *job_of(const struct earlier *each)
{
    return each->process.job ? each->process.job : each->process.path;
}

/* With nothing replaced, a file of another rank or host may be of this job, from another `run`. */
static bool is_stale(const struct process *process, const char *pattern, bool run_has_traces)
{
    if (run_has_traces)
        return process->rank_number == UNMEASURED && !pattern_has(pattern, "hr");
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return !pattern_has(pattern, "h") || (process->host && strcmp(process->host, host) == 0);
}

/* The library holds the lock of a file that it is writing. */
static bool move_unless_live(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_live = file >= 0 && flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool moved = !is_live && move_aside(path, ASIDE);
    if (file >= 0)
        close(file);
    return moved;
}

static void release_earlier(void *record)
{
    process_release(&((struct earlier *)record)->process);
}

/* Those that had a trace with the name of one of ours, whether either was in parts or not. */
static struct map find_replaced_jobs(const struct map *earlier, const struct trace_list *traces)
{
    char whole[PATH_MAX];
    struct map names = {0}, jobs = {0};
    for (size_t i = 0; i < traces->count; i++) {
        part_name_parse(traces->paths[i], whole);
        map_keep_text(&names, whole);
    }
    for (const struct earlier *each = map_first(earlier); each; each = map_next(each)) {
        part_name_parse(each->process.path, whole);
        if (map_find(&names, whole, strlen(whole)))
            map_obtain(&jobs, job_of(each), strlen(job_of(each)), 0);
    }
    map_clear(&names, NULL);
    return jobs;
}

void earlier_set_aside(struct map *earlier, const char *pattern, const struct trace_list *traces)
{
    struct map replaced_jobs = find_replaced_jobs(earlier, traces);
    const char *first = NULL;
    size_t count = 0;
    for (const struct earlier *each = map_first(earlier); each; each = map_next(each)) {
        if (is_untouched(each) &&
            (map_find(&replaced_jobs, job_of(each), strlen(job_of(each))) ||
             is_stale(&each->process, pattern, traces->count)) &&
            move_unless_live(each->process.path) && !count++)
            first = each->process.path;
    }
    if (count == 1)
        message("%s is an earlier run's, and would pass for this one's; it is now in " ASIDE
                "/ there",
                first);
    else if (count)
        message("%s and %zu more are earlier runs', and would pass for this one's; they are now "
                "in " ASIDE "/ there",
                first, count - 1);
    map_clear(&replaced_jobs, NULL);
    map_clear(earlier, release_earlier);
}
