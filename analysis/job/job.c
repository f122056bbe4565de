#include "analysis/job/job.h"

#include "analysis/study/gaps.h"
#include "analysis/trace/nodes.h"

#include <inttypes.h>

/* One process's time by label and by place. */
struct spent {
    int64_t *exec_ns, *call_ns, *host_ns;
    uint32_t *label_places;
    const struct call **place_calls;
};

static void add_cost(struct job *job, const struct member *member, enum cost_kind kind,
                     const char *name, const char *site, int64_t time_ns)
{
    char *key = format_text("%d%s", kind, name);
    struct cost *cost = map_obtain(&job->costs, key, strlen(key), sizeof *cost);
    free(key);
    if (!cost->name)
        *cost = (struct cost){kind, copy_text(name), copy_text(site), 0, 0, NULL};
    add_capped(&cost->sum_ns, time_ns);
    if (time_ns > cost->most_ns) {
        cost->most_ns = time_ns;
        cost->most_in = member;
    }
}

static void add_costs(struct job *job, const struct member *member, const struct trace *trace,
                      const struct spent *spent)
{
    for (uint32_t i = 0; i < trace->labels.count; i++) {
        const struct label *label = label_at(trace, i);
        const char *site = site_of(trace, spent->label_places[i]);
        if (spent->exec_ns[i])
            add_cost(job, member, COST_EXECUTION, label_title(label), site, spent->exec_ns[i]);
        if (spent->call_ns[i])
            add_cost(job, member, COST_CALLS, label_title(label), site, spent->call_ns[i]);
    }
    for (uint32_t i = 0; i < trace->places.count; i++)
        if (spent->host_ns[i])
            add_cost(job, member, COST_HOST_CODE, place_name(trace, spent->place_calls[i]),
                     site_of(trace, i), spent->host_ns[i]);
}

static void add_call(struct member *member, struct spent *spent, const struct study *study,
                     const struct call *call)
{
    bool collective = has_trait(study->trace, call, COLLECTIVE);
    int64_t exec_ns = is_timed_work(call) && !is_opened(call) ? call->exec_ns : 0;
    exec_ns *= call->marks & IN_GRAPH ? call->weight : 1;
    add_capped(collective ? &member->peers_ns : &member->compute_ns, exec_ns);
    add_capped(&spent->exec_ns[call->label], collective ? 0 : exec_ns);
    spent->call_ns[call->label] += unblocked_ns(call);
    spent->label_places[call->label] = call->place;
}

static void study_member(struct job *job, struct member *member, const struct study *study)
{
    const struct trace *trace = study->trace;
    struct spent spent = {allocate_array(trace->labels.count, sizeof(int64_t)),
                          allocate_array(trace->labels.count, sizeof(int64_t)),
                          allocate_array(trace->places.count, sizeof(int64_t)),
                          allocate_array(trace->labels.count, sizeof(uint32_t)),
                          allocate_array(trace->places.count, sizeof(struct call *))};
    struct node_walk walk = {.trace = trace};
    EACH_GAP(study, gap) {
        const struct call *call = gap.call;
        spent.host_ns[call->place] += steady_host_ns(study, &gap);
        spent.place_calls[call->place] = call;
        if (is_steady_call(study, call)) {
            add_call(member, &spent, study, call);
            node_walk_add(&walk, call);
        }
    }
    EACH_NODE(&walk, node)
        add_call(member, &spent, study, node);
    add_costs(job, member, trace, &spent);
    free(spent.exec_ns);
    free(spent.call_ns);
    free(spent.host_ns);
    free(spent.label_places);
    free(spent.place_calls);
    if (!windows_are_arbitrary(&member->process->windows))
        meetings_add(&job->pauses, member->process, study, member->gaps);
}

const struct member *job_add(struct job *job, const struct process *process,
                             const struct study *study)
{
    size_t number = map_count(&job->members);
    struct member *member = map_add(&job->members, &number, sizeof number, sizeof *member);
    const struct wall *wall = &study->wall;
    *member = (struct member){
        .process = process,
        .host = process->host,
        .path = process->path,
        .state = process->complete ? "complete" : "cut_short",
        .rank = process->rank_number,
        .pid = process->pid,
        .wall_ns = process->wall_ns,
        .steady_ns = working_ns(wall),
        .gpu_busy_ns =
            wall->gpu_unknown ? UNMEASURED : wall->steady.gpu_busy_ns - wall->steady.graph_gaps_ns,
    };
    memcpy(member->parts_ns, wall->steady.parts_ns, sizeof member->parts_ns);
    EACH_CALL(study->trace, call)
        member->launches += is_launch(call) && did_run(call) && is_steady_call(study, call);
    job->workers += process->works;
    if (process->works && !job->alone)
        study_member(job, member, study);
    return member;
}

static void name_member(struct member *member)
{
    if (member->rank != UNMEASURED && member->process->ranks != 1)
        member->name = format_text("rank %" PRId64, member->rank);
    else if (member->pid != UNMEASURED)
        member->name = format_text("process %" PRId64, member->pid);
    else
        member->name = copy_text(member->path);
}

static void label_member(struct member *member, const struct job *job, bool is_one_run)
{
    bool helps = job->workers && !member->process->works;
    member->role = member == job->straggler.member ? "straggler" : helps ? "helper" : "worker";
    member->label = copy_text(member->name);
    if (member->host)
        append_text(&member->label, " on %s", member->host);
    if (!is_one_run && member->run != UNMEASURED)
        append_text(&member->label, ", run %" PRId64, member->run);
    if (helps || member == job->straggler.member)
        append_text(&member->label, ", %s", helps ? "no GPU work" : "the straggler");
    if (!member->process->complete)
        append_text(&member->label, ", cut short");
}

static int slowest_first(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = descending(a->own_ns, b->own_ns);
    order = order ? order : descending(a->steady_ns, b->steady_ns);
    return order ? order : descending(b->rank, a->rank);
}

/* A rank's children, and a process that only probes the GPU, would pass for very quick ranks. */
static void find_peers(struct job *job)
{
    struct map longest = {0}; /* of each rank, and of those with none */
    for (struct member *each = map_first(&job->members); each; each = map_next(each)) {
        if (!each->process->works)
            continue;
        struct member **one =
            map_obtain(&longest, &each->rank, sizeof each->rank, sizeof(struct member *));
        *one = *one && (*one)->steady_ns >= each->steady_ns ? *one : each;
    }
    for (struct member *each = map_first(&job->members); each; each = map_next(each)) {
        struct member **one = map_find(&longest, &each->rank, sizeof each->rank);
        if (!each->process->works || !one)
            continue;
        /* Under a launcher that started one process, as with none, its children are the ranks. */
        each->is_peer = map_count(&longest) == 1
                            ? reaches(each->steady_ns, BOUND_PERCENT, (*one)->steady_ns)
                            : each == *one && each->rank != UNMEASURED;
        job->peers += each->is_peer;
    }
    job->has_ranks = map_count(&longest) > 1;
    map_clear(&longest, NULL);
}

static void release_member(void *record)
{
    struct member *member = record;
    free(member->name);
    free(member->label);
}

/* A launcher, a loader or a compiler's worker is no rank. A rank that never got to its work is. */
static void drop_side_processes(struct job *job)
{
    struct map listed = {0};
    for (const struct member *each = map_first(&job->members); each; each = map_next(each))
        if (each->process->works)
            map_obtain(&listed, &each->rank, sizeof each->rank, 0);
    for (struct member *each = map_first(&job->members), *next; each; each = next) {
        next = map_next(each);
        if (each->process->works)
            continue;
        if (each->rank == UNMEASURED || map_find(&listed, &each->rank, sizeof each->rank))
            map_remove(&job->members, each);
        else
            map_add(&listed, &each->rank, sizeof each->rank, 0);
    }
    map_clear(&listed, NULL);
}

void job_finish(struct job *job, bool is_one_run)
{
    if (job->workers)
        drop_side_processes(job);
    if (is_one_run)
        meetings_finish(&job->pauses);
    for (struct member *member = map_first(&job->members); member; member = map_next(member)) {
        for (const struct gap_total *gap = member->gaps; gap < member->gaps + GAPS_KEPT; gap++)
            if (gap->pause && gap->pause->is_meeting)
                add_capped(&member->peers_ns, gap->time_ns - gap->pause->least_ns);
        member->peers_ns = least(member->peers_ns, member->steady_ns);
        member->own_ns = member->steady_ns - member->peers_ns;
        if (!is_one_run || job->alone)
            member->own_ns = member->peers_ns = UNMEASURED;
        member->run = member->process->run == UNMEASURED ? UNMEASURED : member->process->run + 1;
        name_member(member);
    }
    map_sort(&job->members, slowest_first);
    find_peers(job);
    if (is_one_run && job->peers > 1)
        job->straggler = straggler_find(job);
    for (struct member *member = map_first(&job->members); member; member = map_next(member))
        label_member(member, job, is_one_run);
}

static void release_cost(void *record)
{
    struct cost *cost = record;
    free(cost->name);
    free(cost->site);
}

void job_release(struct job *job)
{
    map_clear(&job->members, release_member);
    map_clear(&job->costs, release_cost);
    meetings_release(&job->pauses);
    free(job->straggler.message);
}
