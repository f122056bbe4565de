#include "analysis/job/runs.h"

#include "analysis/model/warnings.h"
#include "analysis/reader/reader.h"

#include <inttypes.h>

#define MISSING_RANKS_NAMED 8

/* The processes that have one `job`. */
struct group {
    const struct process **members;
    size_t count;
    int64_t origin_ns, run;
    const char *launch; /* NULL if none has a rank */
    bool works;
};

bool runs_survey(struct process *process)
{
    struct problem problem;
    struct reader *reader = reader_open(process->path, &problem);
    enum read_result result = reader ? READ_OK : READ_FAILED;
    /* As it was written, a trace has these facts ahead of all work. Once sorted, it may not. */
    bool as_written = false;
    struct row row;
    for (bool first = true; result == READ_OK; first = false) {
        if ((result = reader_next(reader, &row, &problem)) != READ_OK || row.kind == KIND_UNKNOWN)
            continue;
        as_written = first ? row_is_meta(&row, "format") : as_written;
        if (!process_add(process, &row, &problem))
            result = READ_FAILED;
        else if (as_written && process->works && process->job && process->origin_ns != UNMEASURED)
            result = READ_END;
    }
    if (reader)
        reader_close(reader);
    if (result == READ_FAILED)
        problem_print(&problem, process->path);
    return result != READ_FAILED;
}

static struct group *group_of(struct map *groups, const struct process *process)
{
    char *key = format_text("%d%s", !process->job, process->job ? process->job : process->path);
    struct group *group = map_obtain(groups, key, strlen(key), sizeof *group);
    free(key);
    return group;
}

static void join(struct group *group, const struct process *process)
{
    if (!group->count || process->origin_ns < group->origin_ns)
        group->origin_ns = process->origin_ns;
    group->members = make_room(group->members, group->count, sizeof(struct process *));
    group->members[group->count++] = process;
    group->works |= process->works;
    if (process->rank && process->works)
        group->launch = process->launch ? process->launch : "";
}

static int by_origin(const void *left, const void *right)
{
    return descending(((const struct group *)right)->origin_ns,
                      ((const struct group *)left)->origin_ns);
}

/* The latest run of one launch. */
struct open_run {
    int64_t run;
    struct map ranks;
};

static bool shares_a_rank(const struct open_run *open, const struct group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        const char *rank = group->members[i]->rank;
        if (rank && map_find(&open->ranks, rank, strlen(rank)))
            return true;
    }
    return false;
}

/* Ranks that were not started by one `syncprof run` each have a job of their own. In the order of
 * their starts, they are one run until a rank comes again. */
static int64_t run_for(struct map *open_runs, const struct group *group, size_t *run_count)
{
    if (!group->launch)
        return (int64_t)(*run_count)++;
    struct open_run *open =
        map_obtain(open_runs, group->launch, strlen(group->launch), sizeof *open);
    if (!map_count(&open->ranks) || shares_a_rank(open, group)) {
        map_clear(&open->ranks, NULL);
        open->run = (int64_t)(*run_count)++;
    }
    for (size_t i = 0; i < group->count; i++)
        if (group->members[i]->rank)
            map_obtain(&open->ranks, group->members[i]->rank, strlen(group->members[i]->rank), 0);
    return open->run;
}

static void release_group(void *record)
{
    free(((struct group *)record)->members);
}

static void release_open_run(void *record)
{
    map_clear(&((struct open_run *)record)->ranks, NULL);
}

size_t runs_number(struct process *processes, size_t count)
{
    struct map groups = {0}, open_runs = {0};
    bool any_works = false;
    for (size_t i = 0; i < count; i++) {
        join(group_of(&groups, &processes[i]), &processes[i]);
        any_works |= processes[i].works;
    }
    map_sort(&groups, by_origin);
    size_t run_count = 0;
    for (struct group *group = map_first(&groups); group; group = map_next(group))
        group->run =
            any_works && !group->works ? UNMEASURED : run_for(&open_runs, group, &run_count);
    for (size_t i = 0; i < count; i++)
        processes[i].run = group_of(&groups, &processes[i])->run;
    map_clear(&open_runs, release_open_run);
    map_clear(&groups, release_group);
    return run_count;
}

size_t runs_count_ranks(const struct process *processes, size_t count, int64_t run)
{
    struct map ranks = {0};
    for (const struct process *each = processes; each < processes + count; each++)
        if (each->run == run && each->works)
            map_obtain(&ranks, &each->rank_number, sizeof each->rank_number, 0);
    size_t rank_count = map_count(&ranks);
    map_clear(&ranks, NULL);
    return rank_count;
}

/* The ranks of one run. */
struct roll {
    const struct process *first;
    struct map present;
};

static void warn_of_missing(const struct roll *roll, const struct map *idle, struct map *warnings)
{
    int64_t ranks = roll->first->ranks, missing = ranks - (int64_t)map_count(&roll->present);
    for (const int64_t *rank = map_first(idle); rank; rank = map_next(rank))
        missing -= *rank < ranks && !map_find(&roll->present, rank, sizeof *rank);
    if (missing <= 0)
        return;
    char *names = copy_text("");
    for (int64_t rank = 0, named = 0; named < least(missing, MISSING_RANKS_NAMED); rank++)
        if (!map_find(&roll->present, &rank, sizeof rank) && !map_find(idle, &rank, sizeof rank))
            append_text(&names, "%s%" PRId64, named++ ? ", " : "", rank);
    warnings_add(warnings, WARNING_MISSING_RANKS, roll->first->path, missing,
                 "of this job's %" PRId64 " had no trace among those given: %s%s", ranks, names,
                 missing > MISSING_RANKS_NAMED ? ", ..." : "");
    free(names);
}

static void release_roll(void *record)
{
    map_clear(&((struct roll *)record)->present, NULL);
}

void runs_check(const struct process *processes, size_t count, struct map *warnings)
{
    struct map rolls = {0}, idle = {0}; /* a rank with no work may belong to any run */
    for (const struct process *each = processes; each < processes + count; each++) {
        if (each->rank_number == UNMEASURED || each->rank_number >= each->ranks)
            continue;
        struct map *ranks = &idle;
        if (each->run != UNMEASURED) {
            struct roll *roll = map_obtain(&rolls, &each->run, sizeof each->run, sizeof *roll);
            roll->first = roll->first ? roll->first : each;
            ranks = &roll->present;
        }
        *(int64_t *)map_obtain(ranks, &each->rank_number, sizeof(int64_t), sizeof(int64_t)) =
            each->rank_number;
    }
    for (const struct roll *roll = map_first(&rolls); roll; roll = map_next(roll))
        warn_of_missing(roll, &idle, warnings);
    map_clear(&rolls, release_roll);
    map_clear(&idle, NULL);
}

const struct process **runs_find_copies(const struct process *processes, size_t count)
{
    const struct process **originals = allocate_array(count, sizeof(struct process *));
    struct map seen = {0};
    for (size_t i = 0; i < count; i++) {
        const struct process *each = &processes[i];
        if (!each->job || each->origin_ns == UNMEASURED)
            continue;
        char *key =
            format_text("%" PRId64 " %" PRId64 " %" PRId64 " %s %s", each->origin_ns, each->pid,
                        each->rank_number, each->job, each->host ? each->host : "");
        const struct process **first =
            map_obtain(&seen, key, strlen(key), sizeof(struct process *));
        free(key);
        originals[i] = *first;
        *first = *first ? *first : each;
    }
    map_clear(&seen, NULL);
    return originals;
}
