#include "analysis/tables/kernels.h"

#include "analysis/trace/samples.h"

static struct kernel *kernel_of(struct map *kernels, const struct label *label)
{
    bool has_symbol = *label->symbol;
    char *key =
        format_text("%d %d %s", label->kind, has_symbol, has_symbol ? label->symbol : label->name);
    struct kernel *kernel = map_obtain(kernels, key, strlen(key), sizeof *kernel);
    free(key);
    if (!kernel->name) {
        kernel->kind = label->kind;
        kernel->name = copy_text(label->name);
        kernel->symbol = copy_text(label->symbol);
    }
    return kernel;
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
    amount_add(&kernel->exec_ns, exec_sample(call));
    distribution_add(&launches->overhead_ns, overhead_sample(call));
    distribution_add(&launches->queue_ns, queue_sample(call));
    distribution_add(&launches->exec_ns, exec_sample(call));
}

void kernels_add(struct map *kernels, const struct trace *trace)
{
    struct kernel **by_label = allocate_array(trace->labels.count, sizeof(struct kernel *));
    EACH_LISTED_CALL(trace, call) {
        if (!is_launch(call))
            continue;
        if (!by_label[call->label])
            by_label[call->label] = kernel_of(kernels, label_at(trace, call->label));
        add_launch(by_label[call->label], call);
    }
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
    int order = descending(a->exec_ns.sum, b->exec_ns.sum);
    return order ? order : descending(a->overhead_ns.sum, b->overhead_ns.sum);
}

void kernels_finish(struct map *kernels)
{
    map_sort(kernels, by_name);
    bool like_previous = false;
    for (struct kernel *kernel = map_first(kernels); kernel; kernel = map_next(kernel)) {
        each_distribution(kernel, distribution_finish);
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
}

void kernels_release(struct map *kernels)
{
    map_clear(kernels, release_kernel);
}
