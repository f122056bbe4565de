#include "analysis/timeline/overlaps.h"

#include "analysis/input/stream.h"
#include "analysis/support/containers.h"

/* A survey stops long before the end of a file. A fault is left for the full reading to report. */
static int64_t read_wall_ns(const char *path)
{
    struct problem problem;
    struct process process;
    process_init(&process, path);
    process_read(&process, true, &problem);
    process_finish(&process);
    int64_t wall_ns = process.wall_ns;
    process_release(&process);
    return wall_ns;
}

static int64_t end_ns_of(const struct process *process)
{
    bool is_unread = process->wall_ns == UNMEASURED && input_can_be_read_again(process->path);
    int64_t end_ns = process->origin_ns;
    add_capped(&end_ns, or_zero(is_unread ? read_wall_ns(process->path) : process->wall_ns));
    return end_ns;
}

static int by_host_and_origin(const void *left, const void *right)
{
    const struct process *a = *(const struct process *const *)left;
    const struct process *b = *(const struct process *const *)right;
    int order = strcmp(a->host, b->host);
    return order ? order : descending(b->origin_ns, a->origin_ns);
}

/* Fills `order` with those that can be joined, and gives their number. */
static size_t find_unranked(const struct process *processes, size_t count,
                            const struct process **order)
{
    bool *has_ranks = allocate_array(count, sizeof *has_ranks);
    for (const struct process *each = processes; each < processes + count; each++)
        if (each->rank && each->run != UNMEASURED)
            has_ranks[each->run] = true;
    size_t found = 0;
    for (const struct process *each = processes; each < processes + count; each++)
        if (!each->rank && each->host && each->origin_ns != UNMEASURED &&
            (each->run == UNMEASURED || !has_ranks[each->run]))
            order[found++] = each;
    free(has_ranks);
    sort_array(order, found, sizeof(struct process *), by_host_and_origin);
    return found;
}

/* Sets are named by their least member: a run, or past those, a process that has none. */
static size_t set_of(size_t *sets, size_t member)
{
    while (sets[member] != member)
        member = sets[member] = sets[sets[member]];
    return member;
}

static size_t member_of(const struct process *processes, const struct process *process, size_t runs)
{
    return process->run == UNMEASURED ? runs + (size_t)(process - processes) : (size_t)process->run;
}

static void join_sets(size_t *sets, const struct process *processes, size_t count, size_t runs)
{
    const struct process **order = allocate_array(count, sizeof(struct process *));
    size_t found = find_unranked(processes, count, order);
    /* The processes of a single run need not be read for their ends. */
    bool any_apart = false;
    for (size_t i = 1; i < found; i++)
        any_apart |= order[i]->run != order[0]->run;
    int64_t alive_to_ns = INT64_MIN;
    for (size_t i = 1; any_apart && i < found; i++) {
        bool same_host = strcmp(order[i - 1]->host, order[i]->host) == 0;
        alive_to_ns = same_host ? most(alive_to_ns, end_ns_of(order[i - 1])) : INT64_MIN;
        if (order[i]->origin_ns >= alive_to_ns)
            continue;
        size_t a = set_of(sets, member_of(processes, order[i - 1], runs));
        size_t b = set_of(sets, member_of(processes, order[i], runs));
        sets[a] = sets[b] = a < b ? a : b;
    }
    free(order);
}

int64_t *overlaps_join(const struct process *processes, size_t count, size_t *runs)
{
    size_t before = *runs;
    size_t *sets = allocate_array(before + count, sizeof *sets);
    for (size_t i = 0; i < before + count; i++)
        sets[i] = i;
    join_sets(sets, processes, count, before);

    int64_t *numbers = allocate_array(before, sizeof *numbers);
    *runs = 0;
    for (size_t run = 0; run < before; run++)
        if (sets[run] == run)
            numbers[run] = (int64_t)(*runs)++;
    int64_t *joined = allocate_array(count, sizeof *joined);
    for (size_t i = 0; i < count; i++) {
        size_t set = set_of(sets, member_of(processes, &processes[i], before));
        joined[i] = set < before ? numbers[set] : UNMEASURED;
    }
    free(numbers);
    free(sets);
    return joined;
}
