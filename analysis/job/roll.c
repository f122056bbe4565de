#include "analysis/job/roll.h"

#include "analysis/model/warnings.h"

#include <inttypes.h>

#define MISSING_RANKS_NAMED 8

/* The ranks of one run. Those that gave no work, and so may belong to any, are under UNMEASURED. */
struct roll {
    const struct process *first;
    struct map present; /* of int64_t */
};

static struct roll *roll_of(struct map *rolls, int64_t run)
{
    return map_obtain(rolls, &run, sizeof run, sizeof(struct roll));
}

static struct map take_rolls(const struct process *processes, size_t count)
{
    struct map rolls = {0};
    roll_of(&rolls, UNMEASURED);
    for (const struct process *each = processes; each < processes + count; each++) {
        if (each->rank_number == UNMEASURED || each->rank_number >= each->ranks)
            continue;
        struct roll *roll = roll_of(&rolls, each->run);
        roll->first = roll->first ? roll->first : each;
        if (each->run != UNMEASURED || !each->works)
            *(int64_t *)map_obtain(&roll->present, &each->rank_number, sizeof(int64_t),
                                   sizeof(int64_t)) = each->rank_number;
    }
    return rolls;
}

static void release_roll(void *record)
{
    map_clear(&((struct roll *)record)->present, NULL);
}

static bool has(const struct roll *roll, int64_t rank)
{
    return map_find(&roll->present, &rank, sizeof rank);
}

static int64_t count_missing(const struct roll *roll, const struct roll *idle)
{
    if (!roll->first)
        return 0;
    int64_t ranks = roll->first->ranks, missing = ranks - (int64_t)map_count(&roll->present);
    for (const int64_t *rank = map_first(&idle->present); rank; rank = map_next(rank))
        missing -= *rank < ranks && !has(roll, *rank);
    return or_zero(missing);
}

static void warn_of_missing(const struct roll *roll, const struct roll *idle,
                            const char *consequence, struct map *warnings)
{
    int64_t missing = count_missing(roll, idle);
    if (!missing)
        return;
    char *names = copy_text("");
    for (int64_t rank = 0, named = 0; named < least(missing, MISSING_RANKS_NAMED); rank++)
        if (!has(roll, rank) && !has(idle, rank))
            append_text(&names, "%s%" PRId64, named++ ? ", " : "", rank);
    warnings_add(warnings, WARNING_MISSING_RANKS, roll->first->path, missing,
                 "of this run's %" PRId64 " had no trace among those given%s: %s%s",
                 roll->first->ranks, consequence, names,
                 missing > MISSING_RANKS_NAMED ? ", ..." : "");
    free(names);
}

void roll_call(const struct process *processes, size_t count, struct map *warnings)
{
    struct map rolls = take_rolls(processes, count);
    const struct roll *idle = map_first(&rolls);
    for (const struct roll *roll = map_next(idle); roll; roll = map_next(roll))
        warn_of_missing(roll, idle, "", warnings);
    map_clear(&rolls, release_roll);
}

size_t roll_drop_partial_runs(struct process *processes, size_t count, size_t runs,
                              struct map *warnings)
{
    struct map rolls = take_rolls(processes, count);
    const struct roll *idle = map_first(&rolls);
    int64_t *numbers = allocate_array(runs, sizeof *numbers), kept = 0;
    for (size_t run = 0; run < runs; run++)
        numbers[run] = count_missing(roll_of(&rolls, (int64_t)run), idle) ? UNMEASURED : kept++;
    for (size_t run = 0; kept && run < runs; run++)
        warn_of_missing(roll_of(&rolls, (int64_t)run), idle,
                        ", so it is left out as what remains of an earlier run", warnings);
    for (size_t i = 0; kept && i < count; i++)
        if (processes[i].run != UNMEASURED)
            processes[i].run = numbers[processes[i].run];
    free(numbers);
    map_clear(&rolls, release_roll);
    return kept ? (size_t)kept : runs;
}

static bool is_timed_rank(const struct process *process, int64_t run)
{
    return process->run == run && process->works && process->rank_number != UNMEASURED &&
           process->origin_ns != UNMEASURED && process->ranks != 1;
}

bool roll_has_restarts(const struct process *processes, size_t count, int64_t run,
                       struct map *warnings)
{
    /* A rank's children start while its first process lives. */
    struct map firsts = {0};
    const struct process *again = NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (const struct process *each = processes; each < processes + count; each++) {
            if (!is_timed_rank(each, run))
                continue;
            const struct process **first =
                map_obtain(&firsts, &each->rank_number, sizeof(int64_t), sizeof(struct process *));
            if (!*first || each->origin_ns < (*first)->origin_ns)
                *first = each;
            else if (pass && each->origin_ns - (*first)->origin_ns > or_zero((*first)->wall_ns))
                again = each;
        }
    }
    map_clear(&firsts, NULL);
    if (again)
        warnings_add(warnings, WARNING_SEVERAL_RUNS, again->path, 1,
                     "rank %" PRId64 " started again after it had ended, so this job holds several "
                     "launches, which are summed; record each with a 'syncprof run' of its own",
                     again->rank_number);
    return again;
}

const struct process **roll_find_copies(const struct process *processes, size_t count)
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
