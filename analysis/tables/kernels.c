#include "analysis/tables/kernels.h"

#include "analysis/support/threads.h"
#include "analysis/trace/nodes.h"
#include "analysis/trace/samples.h"

static struct footprint footprint_of(const struct launch_shape *shape)
{
    bool has_needs = shape->key.registers, has_size = shape->gpu.multiprocessors && shape->blocks;
    return (struct footprint){
        .grid = axes_text(shape->key.grid),
        .block = axes_text(shape->key.block),
        .registers = has_needs ? shape->key.registers : UNMEASURED,
        .shared_bytes = has_needs ? shape->key.shared_bytes : UNMEASURED,
        .resident_blocks =
            has_needs && shape->resident_blocks ? shape->resident_blocks : UNMEASURED,
        .occupancy_per_mille = occupancy_per_mille(shape),
        .multiprocessors = has_size ? least(shape->blocks, shape->gpu.multiprocessors) : UNMEASURED,
        .gpu_multiprocessors = has_size ? shape->gpu.multiprocessors : UNMEASURED,
    };
}

static void release_footprint(struct footprint *footprint)
{
    free(footprint->grid);
    free(footprint->block);
}

static struct kernel *kernel_of(struct map *kernels, const struct label *label)
{
    bool has_symbol = *label->symbol;
    char *key =
        format_text("%d %d %s", label->kind, has_symbol, has_symbol ? label->symbol : label->name);
    struct kernel *kernel = map_obtain(kernels, key, strlen(key), sizeof *kernel);
    free(key);
    if (!kernel->name) {
        kernel->kind = label->kind;
        kernel->is_collective = label->traits & COLLECTIVE;
        kernel->name = copy_text(label->name);
        kernel->symbol = copy_text(label->symbol);
        kernel->footprint = footprint_of(&(struct launch_shape){0});
        kernel->peer_wait_ns = UNMEASURED;
    }
    return kernel;
}

static void add_execution(struct kernel *kernel, struct launches *launches, const struct call *call)
{
    amount_add(&kernel->exec_ns, exec_sample(call));
    distribution_add(&launches->exec_ns, exec_sample(call));
}

static void add_peer_wait(struct kernel *kernel, const struct trace *trace, const struct call *call)
{
    const struct collective *collective = collective_of_call(trace, call);
    if (collective && collective->wait_ns != UNMEASURED)
        kernel->peer_wait_ns = or_zero(kernel->peer_wait_ns) + collective->wait_ns;
}

static void add_launch(struct kernel *kernel, const struct call *call)
{
    if (!did_run(call)) {
        ++*(call->tags & TAG_FAILED ? &kernel->failed : &kernel->captured);
        return;
    }
    struct launches *launches = call->tags & TAG_FIRST ? &kernel->first : &kernel->steady;
    launches->count++;
    kernel->count++;
    amount_add(&kernel->overhead_ns, overhead_sample(call));
    amount_add(&kernel->queue_ns, queue_sample(call));
    distribution_add(&launches->overhead_ns, overhead_sample(call));
    distribution_add(&launches->queue_ns, queue_sample(call));
    if (!is_opened(call))
        add_execution(kernel, launches, call);
}

struct shape_use {
    int64_t count;
    struct amount exec_ns;
};

static void add_shape(struct kernel *kernel, const struct launch_shape *shape,
                      const struct shape_use *use)
{
    struct footprint *kept = &kernel->footprint, other = footprint_of(shape);
    other.count = use->count;
    other.exec_ns = use->exec_ns.sum;
    kernel->has_other_grids |= kept->count && strcmp(kept->grid, other.grid) != 0;
    bool leads =
        other.exec_ns != kept->exec_ns ? other.exec_ns > kept->exec_ns : other.count > kept->count;
    release_footprint(leads ? kept : &other);
    if (leads)
        *kept = other;
}

void kernels_add(struct map *kernels, const struct trace *trace)
{
    struct kernel **by_label = allocate_array(trace->labels.count, sizeof(struct kernel *));
    struct shape_use *uses = allocate_array(trace->resources.shapes.count, sizeof *uses);
    EACH_LISTED_CALL(trace, call) {
        if (!is_launch(call))
            continue;
        if (!by_label[call->label])
            by_label[call->label] = kernel_of(kernels, label_at(trace, call->label));
        add_launch(by_label[call->label], call);
        add_peer_wait(by_label[call->label], trace, call);
        if (call->kind == KIND_KERNEL && !(call->tags & TAG_FAILED)) {
            uses[call->shape].count++;
            if (did_run(call))
                amount_add(&uses[call->shape].exec_ns, exec_sample(call));
        }
    }
    struct node_walk walk = node_walk_of_listed(trace);
    EACH_NODE(&walk, node) {
        if (node->kind != KIND_KERNEL)
            continue;
        struct kernel **kernel = &by_label[node->label];
        *kernel = *kernel ? *kernel : kernel_of(kernels, label_at(trace, node->label));
        (*kernel)->nodes += node->weight;
        add_execution(*kernel, &(*kernel)->steady, node);
        add_peer_wait(*kernel, trace, node);
        uses[node->shape].count += node->weight;
        amount_add(&uses[node->shape].exec_ns, exec_sample(node));
    }
    for (uint32_t i = 0; i < trace->resources.shapes.count; i++)
        if (uses[i].count)
            add_shape(by_label[shape_at(trace, i)->key.label], shape_at(trace, i), &uses[i]);
    free(uses);
    free(by_label);
}

static void each_distribution(struct kernel *kernel, void (*visit)(struct distribution *))
{
    struct launches *both[] = {&kernel->first, &kernel->steady};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        visit(&both[i]->overhead_ns);
        visit(&both[i]->queue_ns);
        visit(&both[i]->exec_ns);
    }
}

void kernels_thin(struct map *kernels)
{
    for (struct kernel *kernel = map_first(kernels); kernel; kernel = map_next(kernel))
        each_distribution(kernel, distribution_thin);
}

static void finish_one(void *kernels, size_t index)
{
    each_distribution(((struct kernel **)kernels)[index], distribution_finish);
}

static void finish_distributions(const struct map *kernels)
{
    struct kernel **list = allocate_array(map_count(kernels), sizeof(struct kernel *));
    size_t count = 0;
    int64_t launches = 0;
    for (struct kernel *kernel = map_first(kernels); kernel; kernel = map_next(kernel)) {
        list[count++] = kernel;
        launches += kernel->count;
    }
    threads_share_if_long((size_t)launches, count, finish_one, list);
    free(list);
}

static int by_name(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(a->symbol, b->symbol);
    return order ? order : (int)a->kind - (int)b->kind;
}

static int by_time(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    int order = descending(a->exec_ns.sum - or_zero(a->peer_wait_ns),
                           b->exec_ns.sum - or_zero(b->peer_wait_ns));
    return order ? order : descending(a->overhead_ns.sum, b->overhead_ns.sum);
}

void kernels_finish(struct map *kernels)
{
    finish_distributions(kernels);
    map_sort(kernels, by_name);
    bool like_previous = false;
    for (struct kernel *kernel = map_first(kernels); kernel; kernel = map_next(kernel)) {
        const struct kernel *next = map_next(kernel);
        bool like_next = next && strcmp(kernel->name, next->name) == 0;
        kernel->label = copy_text(*kernel->name ? kernel->name : "(no name)");
        if (like_previous || like_next || (!*kernel->name && *kernel->symbol))
            append_text(&kernel->label, " [%s]",
                        *kernel->symbol ? kernel->symbol : kind_names[kernel->kind]);
        like_previous = like_next;
    }
    map_sort(kernels, by_time);
}

static void release_kernel(void *record)
{
    struct kernel *kernel = record;
    each_distribution(kernel, distribution_release);
    free(kernel->name);
    free(kernel->symbol);
    free(kernel->label);
    release_footprint(&kernel->footprint);
}

void kernels_release(struct map *kernels)
{
    map_clear(kernels, release_kernel);
}
