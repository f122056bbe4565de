/* Adds a trace's calls to their phases, modules and operators. */
#include "analysis/tables/breakdown.h"

#include "analysis/study/lead_up.h"
#include "analysis/study/tally.h"
#include "analysis/trace/nodes.h"

#include <inttypes.h>

/* Of one trace at a time, in 6 MiB. */
#define MOST_BATCHES 16384

/* Calls that go to the same rows. They are summed first, since those may be a dozen. */
struct batch {
    uint32_t origin;
    enum phase phase;
    bool is_open, in_step;
    struct usage usage;
    struct amount work_ns;
    int64_t waits, runs, host_ns, startup_ns, layer_exec_ns;
    int64_t operators_lead_ns, modules_lead_ns;
};

/* The rows of one trace, each NULL until it is needed. */
struct rows {
    struct breakdown *breakdown;
    const struct study *study;
    struct portion *phases[PHASE_COUNT];
    struct portion **operators; /* for each origin */
    struct layer {
        struct portion *row;
        int64_t exec_ns;
    } * layers;   /* for each module */
    bool in_step; /* the call at hand is in a typical one */
    struct batch *batches;
    size_t batch_count;
};

static struct portion *row_named(struct map *table, const char *name)
{
    struct portion *row = map_obtain(table, name, strlen(name), sizeof *row);
    row->name = row->name ? row->name : copy_text(name);
    return row;
}

static struct portion *phase_row(struct rows *rows, enum phase phase)
{
    if (!rows->phases[phase]) {
        rows->phases[phase] = row_named(&rows->breakdown->phases, phase_names[phase]);
        rows->phases[phase]->rank = phase;
    }
    return rows->phases[phase];
}

static struct portion *new_module_row(struct map *table, const struct module *module,
                                      struct portion *parent)
{
    char *key = format_text("%" PRIxPTR " %zu %s%s", (uintptr_t)parent, strlen(module->pattern),
                            module->pattern, module->class_name);
    struct portion *row = map_obtain(table, key, strlen(key), sizeof *row);
    free(key);
    row->parent = parent;
    row->depth = module->depth;
    row->class_name = row->class_name ? row->class_name : copy_text(module->class_name);
    fold_name(&row->name, module->path);
    fold_name(&row->own_name, module->name);
    return row;
}

/* Makes sure of the rows of a module and of those around it. */
static void open_modules(struct rows *rows, uint32_t index)
{
    const struct module_tree *tree = &rows->study->origins.tree;
    uint32_t chain[MAX_MODULE_DEPTH], depth = 0;
    for (; index != NONE && !rows->layers[index].row; index = module_at(tree, index)->parent)
        chain[depth++] = index;
    struct portion *row = index == NONE ? NULL : rows->layers[index].row;
    while (depth--)
        row = rows->layers[chain[depth]].row =
            new_module_row(&rows->breakdown->modules, module_at(tree, chain[depth]), row);
}

static void add_host(struct portion *row, bool in_step, enum phase phase, int64_t host_ns)
{
    struct effort *efforts[] = {&row->all, &row->step};
    for (size_t i = 0; host_ns && i <= in_step; i++) {
        add_capped(&efforts[i]->host_ns, host_ns);
        if (phase == PHASE_FORWARD)
            add_capped(&efforts[i]->forward_host_ns, host_ns);
        else if (phase == PHASE_BACKWARD)
            add_capped(&efforts[i]->backward_host_ns, host_ns);
    }
}

static void add_batch(struct portion *row, const struct batch *batch, int64_t count,
                      int64_t lead_ns)
{
    struct effort *efforts[] = {&row->all, &row->step};
    for (size_t i = 0; i <= batch->in_step; i++) {
        struct effort *effort = efforts[i];
        effort->count += count;
        effort->waits += batch->waits;
        usage_join(&effort->usage, &batch->usage);
        if (batch->phase == PHASE_FORWARD)
            amount_join(&effort->forward_exec_ns, &batch->work_ns);
        else if (batch->phase == PHASE_BACKWARD)
            amount_join(&effort->backward_exec_ns, &batch->work_ns);
    }
    add_capped(&row->startup_ns, batch->startup_ns);
    add_host(row, batch->in_step, batch->phase, batch->host_ns);
    add_host(row, batch->in_step, batch->phase, lead_ns);
}

static void close_batch(struct rows *rows, const struct batch *batch)
{
    if (!batch->is_open)
        return;
    const struct origins *origins = &rows->study->origins;
    add_batch(rows->phases[batch->phase], batch, batch->usage.calls, 0);
    if (rows->operators[batch->origin])
        add_batch(rows->operators[batch->origin], batch, batch->runs, batch->operators_lead_ns);
    for (uint32_t at = origins->list[batch->origin].module; at != NONE;
         at = module_at(&origins->tree, at)->parent) {
        add_batch(rows->layers[at].row, batch, batch->usage.calls, batch->modules_lead_ns);
        add_capped(&rows->layers[at].exec_ns, batch->layer_exec_ns);
    }
}

/* Also makes sure of its rows. */
static struct batch *batch_for(struct rows *rows, uint32_t index, enum phase phase)
{
    struct batch *batch = &rows->batches[(2 * index + rows->in_step) & (rows->batch_count - 1)];
    if (batch->is_open && batch->origin == index && batch->phase == phase)
        return batch;
    close_batch(rows, batch);
    *batch = (struct batch){index, phase, .is_open = true, .in_step = rows->in_step};
    const struct origin *origin = &rows->study->origins.list[index];
    phase_row(rows, phase);
    if (origin->operator_name && !rows->operators[index])
        rows->operators[index] = row_named(&rows->breakdown->operators, origin->operator_name);
    open_modules(rows, origin->module);
    return batch;
}

static void add_framework_wait(struct rows *rows, int64_t waiting_ns)
{
    struct portion *row = phase_row(rows, PHASE_OTHER);
    struct effort *efforts[] = {&row->all, &row->step};
    for (size_t i = 0; i <= rows->in_step; i++) {
        efforts[i]->waits++;
        amount_add(&efforts[i]->usage.waiting_ns, exact_sample(waiting_ns));
    }
}

/* The time before a call may belong to only the outer ones of its modules. */
static void add_lead(struct rows *rows, struct batch *batch, const struct lead_up *lead)
{
    const struct origins *origins = &rows->study->origins;
    for (enum phase each = 0; each < PHASE_COUNT; each++)
        if (lead->phases_ns[each])
            add_host(phase_row(rows, each), rows->in_step, each, lead->phases_ns[each]);
    if (lead->waiting_ns)
        add_framework_wait(rows, lead->waiting_ns);
    add_capped(&batch->operators_lead_ns, lead->is_operators ? lead->inside_ns : 0);
    if (lead->module == origins->list[batch->origin].module)
        add_capped(&batch->modules_lead_ns, lead->inside_ns);
    else
        for (uint32_t at = lead->module; at != NONE; at = module_at(&origins->tree, at)->parent)
            add_host(rows->layers[at].row, rows->in_step, batch->phase, lead->inside_ns);
}

static void add_to_all(struct rows *rows, const struct call *call, const struct lead_up *lead)
{
    const struct trace *trace = rows->study->trace;
    const struct origins *origins = &rows->study->origins;
    struct batch *batch =
        batch_for(rows, origin_index(origins, trace, call), phase_of(origins, trace, call));
    bool is_node = call->marks & IN_GRAPH;
    usage_add(&batch->usage, trace, call);
    batch->waits += is_wait(call);
    batch->runs += !is_node && origins->roles[call - trace->calls].begins_run && did_run(call);
    add_capped(part_of(rows->study, call) == PART_STARTUP ? &batch->startup_ns : &batch->host_ns,
               unblocked_ns(call));
    add_lead(rows, batch, lead);
    if (!is_work(call) || is_opened(call))
        return;
    amount_add(&batch->work_ns, work_sample(trace, call));
    if (!is_one_time(call))
        add_capped(&batch->layer_exec_ns, or_zero(call->exec_ns) * (is_node ? call->weight : 1));
}

static void add_nodes(struct rows *rows, bool gives_steps)
{
    const struct study *study = rows->study;
    for (int in_step = 0; in_step <= 1; in_step++) {
        struct node_walk walk = {.trace = study->trace, .only_listed = true};
        rows->in_step = in_step;
        EACH_SPECIAL_CALL(study->trace, call)
            if (is_opened(call) && (gives_steps && is_in_typical_step(study, call)) == in_step)
                node_walk_add(&walk, call);
        EACH_NODE(&walk, node)
            add_to_all(rows, node, &(struct lead_up){.module = NONE});
    }
}

static void forget_steps(struct breakdown *breakdown)
{
    struct map *tables[] = {&breakdown->phases, &breakdown->modules, &breakdown->operators};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (struct portion *row = map_first(tables[i]); row; row = map_next(row))
            row->step = (struct effort){0};
    breakdown->steps = 0;
}

void breakdown_add(struct breakdown *breakdown, const struct study *study, bool gives_steps)
{
    const struct trace *trace = study->trace;
    const struct module_tree *tree = &study->origins.tree;
    if (gives_steps)
        forget_steps(breakdown);
    if (!study->origins.roles)
        return;
    gives_steps &= !study->steps.overlap;
    if (gives_steps)
        breakdown->steps = study->pace.typical ? study->pace.typical : study->pace.count;
    struct rows rows = {breakdown, study,
                        .operators = allocate_array(study->origins.count, sizeof(struct portion *)),
                        .layers = allocate_array(tree->modules.count, sizeof *rows.layers)};
    for (rows.batch_count = 2;
         rows.batch_count < MOST_BATCHES && rows.batch_count / 2 < study->origins.count;)
        rows.batch_count *= 2;
    rows.batches = allocate_array(rows.batch_count, sizeof *rows.batches);
    for (uint32_t i = 0; i < trace->first_started; i++)
        if (trace->calls[i].marks & LISTED)
            add_to_all(&rows, &trace->calls[i], &(struct lead_up){.module = NONE});
    EACH_GAP(study, gap) {
        if (!(gap.call->marks & LISTED))
            continue;
        rows.in_step = gives_steps && is_in_typical_step(study, gap.call);
        struct lead_up lead;
        lead_up_to(study, &gap, &lead);
        add_to_all(&rows, gap.call, &lead);
    }
    add_nodes(&rows, gives_steps);
    for (size_t i = 0; i < rows.batch_count; i++)
        close_batch(&rows, &rows.batches[i]);
    free(rows.batches);
    for (uint32_t i = 0; i < tree->modules.count; i++)
        if (rows.layers[i].row)
            tally_add(&rows.layers[i].row->layers, module_at(tree, i)->path,
                      rows.layers[i].exec_ns);
    free(rows.operators);
    free(rows.layers);
}

static void release_row(void *record)
{
    struct portion *row = record;
    free(row->name);
    free(row->class_name);
    free(row->own_name);
    free(row->outline);
    free(row->label);
    free(row->largest);
    map_clear(&row->layers, NULL);
}

void breakdown_release(struct breakdown *breakdown)
{
    map_clear(&breakdown->phases, release_row);
    map_clear(&breakdown->modules, release_row);
    map_clear(&breakdown->operators, release_row);
}
