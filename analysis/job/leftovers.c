#include "analysis/job/leftovers.h"

#include "analysis/audit/warnings.h"

#include <inttypes.h>

static const struct process **place_for(struct map *processes, const char *key)
{
    return map_obtain(processes, key, strlen(key), sizeof(struct process *));
}

static const struct process *find(const struct map *processes, const char *key)
{
    const struct process **found = map_find(processes, key, strlen(key));
    return found ? *found : NULL;
}

/* The process in t.csv, for one in t.<its pid>.csv; or NULL. */
static const struct process *holder_of_name(const struct map *by_path,
                                            const struct process *process)
{
    const struct process *holder = NULL;
    const char *path = process->path;
    char *pid = format_text(".%" PRId64, process->pid);
    for (const char *at = basename(path); !holder && (at = strstr(at, pid)); at++) {
        const char *rest = at + strlen(pid);
        char *wanted = format_text("%.*s%s", (int)(at - path), path, rest);
        holder = !*rest || *rest == '.' ? find(by_path, wanted) : NULL;
        free(wanted);
    }
    free(pid);
    return holder;
}

static bool ended_before(const struct process *process, const struct process *later)
{
    if (process->origin_ns == UNMEASURED || later->origin_ns <= process->origin_ns)
        return false;
    int64_t wall_ns = process->wall_ns;
    if (wall_ns == UNMEASURED) {
        struct process whole;
        process_init(&whole, process->path);
        process_read(&whole, true, &(struct problem){0});
        process_finish(&whole);
        wall_ns = whole.wall_ns;
        process_release(&whole);
    }
    return wall_ns <= later->origin_ns - process->origin_ns;
}

bool *find_leftovers(const struct process *processes, size_t count, const char *consequence,
                     struct map *warnings)
{
    const struct process *end = processes + count;
    struct map by_path = {0}, successors = {0}; /* the second, by the job that each replaced */
    for (const struct process *each = processes; each < end; each++)
        *place_for(&by_path, each->path) = each;
    for (const struct process *each = processes; each < end; each++) {
        const struct process *holder = each->job ? holder_of_name(&by_path, each) : NULL;
        if (!holder || !holder->job || strcmp(holder->job, each->job) == 0 ||
            find(&successors, each->job) || !ended_before(each, holder))
            continue;
        if (!each->family || !holder->family || strcmp(each->family, holder->family) != 0)
            *place_for(&successors, each->job) = holder;
        else if (each->works)
            warnings_add(warnings, WARNING_RUN_OR_PART, "", 1,
                         "%s and %s ran in turn under one script, and may be two runs or parts of "
                         "one; record with 'syncprof run', or give each run a SYNCPROF_JOB",
                         each->path, holder->path);
    }
    bool *are_left = allocate_array(count, sizeof *are_left);
    for (size_t i = 0; i < count; i++) {
        const struct process *holder =
            processes[i].job ? find(&successors, processes[i].job) : NULL;
        if ((are_left[i] = holder))
            warnings_add(warnings, WARNING_LEFTOVER, "", 1,
                         "%s is left from an earlier run, whose %s has since been replaced; %s",
                         processes[i].path, holder->path, consequence);
    }
    map_clear(&by_path, NULL);
    map_clear(&successors, NULL);
    return are_left;
}
