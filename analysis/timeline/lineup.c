#include "analysis/timeline/lineup.h"

#include "analysis/audit/warnings.h"
#include "analysis/job/runs.h"
#include "analysis/support/utf8.h"
#include "analysis/timeline/overlaps.h"

#include <inttypes.h>

/* Enough of a command to tell programs apart. A whole one can be a page long. */
#define COMMAND_COLUMNS 60

static int64_t unknown_last(int64_t number)
{
    return number == UNMEASURED ? INT64_MAX : number;
}

/* A process, and its run once those that overlap are joined. */
struct entrant {
    const struct process *process;
    int64_t run;
};

static int by_run_and_rank(const void *left, const void *right)
{
    const struct entrant *first = left, *second = right;
    const struct process *a = first->process, *b = second->process;
    const int orders[] = {
        descending(unknown_last(second->run), unknown_last(first->run)),
        descending(a->works, b->works),
        descending(unknown_last(b->rank_number), unknown_last(a->rank_number)),
        descending(b->origin_ns, a->origin_ns),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return (a > b) - (a < b);
}

static char *name_of(const struct process *process, int64_t run, size_t runs)
{
    char *name = copy_text("");
    if (runs > 1 && run != UNMEASURED)
        append_text(&name, "run %" PRId64 ", ", run + 1);
    if (process->rank_number != UNMEASURED && process->ranks != 1)
        append_text(&name, "rank %" PRId64 ", ", process->rank_number);
    if (process->pid != UNMEASURED)
        append_text(&name, "process %" PRId64, process->pid);
    else
        append_text(&name, "%s", input_name(process->path));
    if (process->host)
        append_text(&name, " on %s", process->host);
    if (process->command) {
        size_t bytes = utf8_fit(process->command, COMMAND_COLUMNS);
        append_text(&name, " (%.*s%s)", (int)bytes, process->command,
                    process->command[bytes] ? "..." : "");
    }
    return name;
}

static bool has_clock(const struct process *process, int64_t run)
{
    return run != UNMEASURED && process->origin_ns != UNMEASURED;
}

struct seat *lineup_make(struct process *processes, size_t count)
{
    size_t runs = runs_number(processes, count);
    int64_t *joined = overlaps_join(processes, count, &runs);
    int64_t *origins_ns = allocate_array(runs, sizeof *origins_ns);
    for (size_t run = 0; run < runs; run++)
        origins_ns[run] = INT64_MAX;
    struct entrant *order = allocate_array(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        order[i] = (struct entrant){&processes[i], joined[i]};
        if (has_clock(&processes[i], joined[i]))
            origins_ns[joined[i]] = least(origins_ns[joined[i]], processes[i].origin_ns);
    }
    sort_array(order, count, sizeof *order, by_run_and_rank);

    struct seat *seats = allocate_array(count, sizeof *seats);
    for (size_t turn = 0; turn < count; turn++) {
        const struct process *process = order[turn].process;
        int64_t run = order[turn].run;
        seats[process - processes] = (struct seat){
            .number = (int64_t)turn + 1,
            .name = name_of(process, run, runs),
            .path = copy_text(process->path),
            .offset_ns = has_clock(process, run) ? process->origin_ns - origins_ns[run] : 0};
    }
    free(order);
    free(origins_ns);
    free(joined);
    return seats;
}

void lineup_warn(const struct process *processes, size_t count, struct map *warnings)
{
    size_t *sizes = allocate_array(count, sizeof *sizes);
    for (const struct process *each = processes; each < processes + count; each++)
        if (each->run != UNMEASURED)
            sizes[each->run]++;
    for (const struct process *each = processes; each < processes + count; each++)
        if (each->run != UNMEASURED && sizes[each->run] > 1 && !has_clock(each, each->run))
            warnings_add(warnings, WARNING_LOST_ROWS, each->path, 1,
                         "there is no readable origin row, so this process starts at 0, which is "
                         "not on the clock of the others");
    free(sizes);
}

void lineup_free(struct seat *seats, size_t count)
{
    for (size_t i = 0; seats && i < count; i++) {
        free(seats[i].name);
        free(seats[i].path);
    }
    free(seats);
}
