#include "analysis/findings/contrast.h"

#include "analysis/findings/rules.h"
#include "analysis/study/gaps.h"

enum side {
    SLOWER,
    OTHERS,
    SIDE_COUNT
};

struct expense_sum {
    int64_t time_ns[SIDE_COUNT], count[SIDE_COUNT];
    const struct call *longest;
    int64_t longest_ns;
};

struct walk {
    struct contraster *contraster;
    const struct study *study;
    size_t keys; /* of each expense */
    enum side side;
    bool opens_graphs;
    struct node_walk nodes;
    int64_t steps[SIDE_COUNT], launches[SIDE_COUNT], borrowed[SIDE_COUNT], downloaded_bytes;
};

static void charge(struct walk *walk, enum expense expense, const struct call *call,
                   int64_t time_ns)
{
    int64_t count = call->marks & IN_GRAPH ? walk->nodes.call.weight : 1;
    struct contraster *contraster = walk->contraster;
    bool by_label = expense == EXPENSE_GPU || expense == EXPENSE_CALLS;
    size_t at = expense * walk->keys + (by_label ? call->label : call->place);
    struct expense_sum *sum = &contraster->sums[at];
    if (!sum->count[SLOWER] && !sum->count[OTHERS])
        contraster->used[contraster->used_count++] = (uint32_t)at;
    sum->count[walk->side] += count;
    sum->time_ns[walk->side] += time_ns * count;
    if (walk->side == SLOWER && (!sum->longest || time_ns > sum->longest_ns)) {
        sum->longest = call;
        sum->longest_ns = time_ns;
    }
}

static int64_t idle_ns(const struct study *study, int64_t from_ns, int64_t to_ns)
{
    return or_zero(to_ns - from_ns) - spans_within(&study->gpu_busy, from_ns, to_ns);
}

static void charge_call(struct walk *walk, const struct call *call)
{
    const struct study *study = walk->study;
    const struct trace *trace = study->trace;
    int64_t waited_to_ns = call->start_ns + waited_ns(call);
    enum part part = part_of(study, call);
    if (walk->opens_graphs && is_opened(call)) {
        charge(walk, EXPENSE_GPU, call, call->exec_ns - busy_ns_of(trace, call));
        node_walk_add(&walk->nodes, call);
    } else if (is_timed_work(call)) {
        charge(walk, EXPENSE_GPU, call, call->exec_ns);
    }
    walk->borrowed[walk->side] += is_launch(call) && (call->tags & TAG_BORROWED);
    if (part == PART_WAITING)
        waited_to_ns = return_ns(call);
    else
        charge(walk, part == PART_LAUNCH ? EXPENSE_LAUNCHING : EXPENSE_CALLS, call,
               idle_ns(study, waited_to_ns, return_ns(call)));
    if (waited_to_ns > call->start_ns)
        charge(walk, EXPENSE_WAITING, call, idle_ns(study, call->start_ns, waited_to_ns));
    if (walk->side == SLOWER && call->kind == KIND_MEMCPY && did_run(call) &&
        has_trait(trace, call, DOWNLOADS))
        add_capped(&walk->downloaded_bytes, or_zero(call->bytes));
}

/* A pause after the step's last call goes to the next call, like any other. */
static void walk_step(struct walk *walk, const struct step *step)
{
    const struct study *study = walk->study;
    const struct trace *trace = study->trace;
    const struct call *end = trace->calls + trace->call_count;
    const struct call *call = trace->calls + first_call_from(trace, step->start_ns);
    struct gap gap = {.frontier_ns = step->start_ns};
    int64_t own_code_ns = 0;
    for (; call < end && call->start_ns < step->host_end_ns; call++) {
        if (!step_holds(&study->steps, step, call))
            continue;
        gap_move_to(&gap, call);
        int64_t waiting_ns = idle_in_waits_ns(study, gap.from_ns, gap.to_ns);
        if (waiting_ns)
            charge(walk, EXPENSE_WAITING, call, waiting_ns);
        if (is_dispatch(trace, &gap, gap.host_ns))
            charge(walk, EXPENSE_LAUNCHING, call,
                   idle_ns(study, gap.from_ns, gap.to_ns) - waiting_ns);
        else
            own_code_ns += idle_ns(study, gap.from_ns, gap.from_ns + gap.host_ns) - waiting_ns;
        if (own_code_ns && is_landmark(trace, call)) {
            charge(walk, EXPENSE_OWN_CODE, call, own_code_ns);
            own_code_ns = 0;
        }
        charge_call(walk, call);
    }
    own_code_ns += idle_ns(study, gap.frontier_ns, step->host_end_ns) -
                   idle_in_waits_ns(study, gap.frontier_ns, step->host_end_ns);
    if (own_code_ns && gap.call)
        charge(walk, EXPENSE_OWN_CODE, call < end ? call : gap.call, own_code_ns);
    walk->steps[walk->side]++;
    walk->launches[walk->side] += step->launches;
}

static struct usage_pair means_of(const struct walk *walk, const int64_t sums[SIDE_COUNT])
{
    return (struct usage_pair){sums[SLOWER] / most(walk->steps[SLOWER], 1),
                               sums[OTHERS] / most(walk->steps[OTHERS], 1)};
}

static struct contrast conclude(const struct walk *walk)
{
    struct contraster *contraster = walk->contraster;
    struct contrast each[EXPENSE_COUNT] = {0};
    for (; contraster->used_count; contraster->used_count--) {
        uint32_t at = contraster->used[contraster->used_count - 1];
        struct expense_sum *sum = &contraster->sums[at];
        struct contrast *contrast = &each[at / walk->keys];
        struct usage_pair time_ns = means_of(walk, sum->time_ns);
        contrast->rise_ns += time_ns.slower - time_ns.other;
        if (time_ns.slower - time_ns.other > contrast->own_rise_ns) {
            contrast->own_rise_ns = time_ns.slower - time_ns.other;
            contrast->call = sum->longest;
            contrast->time_ns = time_ns;
            contrast->count = means_of(walk, sum->count);
        }
        *sum = (struct expense_sum){0};
    }
    enum expense largest = 0;
    for (enum expense expense = 0; expense < EXPENSE_COUNT; expense++)
        largest = each[expense].rise_ns > each[largest].rise_ns ? expense : largest;
    struct contrast contrast = each[largest];
    contrast.expense = largest;
    contrast.launches = means_of(walk, walk->launches);
    contrast.borrowed = means_of(walk, walk->borrowed);
    contrast.downloaded_bytes = walk->downloaded_bytes;
    return contrast;
}

/* Borrowed nodes say nothing of where their launch lost time. A block of steps can go by those that
 * it has, but one step needs them all. */
static bool shows_nodes(const struct trace *trace, struct step_run run)
{
    bool has_own = false, borrows = false;
    for (const struct call *call = trace->calls + first_call_from(trace, run.first->start_ns);
         call < trace->calls + trace->call_count &&
         call->start_ns < run.first[run.count - 1].host_end_ns;
         call++) {
        has_own |= has_own_nodes(trace, call);
        borrows |= call->kind == KIND_GRAPH && !has_own_nodes(trace, call);
    }
    return !borrows || (has_own && run.count > 1);
}

struct contrast contrast_steps(struct contraster *contraster, const struct study *study,
                               struct step_run slower, struct step_run others)
{
    const struct trace *trace = study->trace;
    struct walk walk = {contraster, study,
                        .keys = (size_t)most(trace->labels.count, trace->places.count)};
    if (!contraster->sums) {
        contraster->sums = allocate_array(EXPENSE_COUNT * walk.keys, sizeof *contraster->sums);
        contraster->used = allocate_array(EXPENSE_COUNT * walk.keys, sizeof *contraster->used);
    }
    const struct step_run runs[SIDE_COUNT] = {slower, others};
    walk.nodes.trace = trace;
    walk.opens_graphs = trace->graphs.replay_count && shows_nodes(trace, slower);
    for (; walk.side < SIDE_COUNT; walk.side++) {
        for (size_t i = 0; i < runs[walk.side].count; i++)
            if (runs[walk.side].count == 1 || is_typical(&runs[walk.side].first[i]))
                walk_step(&walk, &runs[walk.side].first[i]);
        EACH_NODE(&walk.nodes, node)
            charge(&walk, EXPENSE_GPU, walk.nodes.operation, node->exec_ns);
    }
    return conclude(&walk);
}

void contraster_release(struct contraster *contraster)
{
    free(contraster->sums);
    free(contraster->used);
}
