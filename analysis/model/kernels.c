#include "analysis/model/kernels.h"

#include "analysis/model/samples.h"

static struct kernel *kernel_of(struct map *kernels, const struct row *row, UT_string *key)
{
    const char *identity = *row->symbol ? row->symbol : row->name;
    const char prefix[] = {(char)row->kind, (char)(identity == row->symbol)};
    size_t length = strlen(identity);
    utstring_clear(key);
    utstring_bincpy(key, prefix, sizeof prefix);
    utstring_bincpy(key, identity, length);

    struct kernel *kernel = map_find(kernels, utstring_body(key), utstring_len(key));
    if (!kernel) {
        kernel = map_add(kernels, utstring_body(key), utstring_len(key), sizeof *kernel);
        kernel->kind = row->kind;
        kernel->name = copy_text(row->name);
        kernel->symbol = copy_text(row->symbol);
    }
    return kernel;
}

bool kernels_add(struct map *kernels, const struct row *row, UT_string *key)
{
    struct kernel *kernel = kernel_of(kernels, row, key);
    if (!did_run(row)) {
        ++*(row->tags & TAG_FAILED ? &kernel->failed : &kernel->captured);
        return true;
    }
    struct launches *launches = row->tags & TAG_FIRST ? &kernel->first : &kernel->steady;
    launches->count++;
    return distribution_add(&launches->overhead_ns, overhead_sample(row)) &&
           distribution_add(&launches->queue_ns, queue_sample(row)) &&
           distribution_add(&launches->exec_ns, exec_sample(row));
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

static int by_name(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(a->symbol, b->symbol);
    return order ? order : (int)a->kind - (int)b->kind;
}

static uint64_t sum_of(const struct distribution *first, const struct distribution *steady)
{
    return (uint64_t)first->amount.sum + (uint64_t)steady->amount.sum;
}

static int by_time(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    uint64_t a_ns = sum_of(&a->first.exec_ns, &a->steady.exec_ns);
    uint64_t b_ns = sum_of(&b->first.exec_ns, &b->steady.exec_ns);
    if (a_ns == b_ns) {
        a_ns = sum_of(&a->first.overhead_ns, &a->steady.overhead_ns);
        b_ns = sum_of(&b->first.overhead_ns, &b->steady.overhead_ns);
    }
    if (a_ns == b_ns)
        return by_name(a, b);
    return a_ns > b_ns ? -1 : 1;
}

void kernels_finish(struct map *kernels)
{
    map_sort(kernels, by_name);
    for (struct kernel *kernel = map_first(kernels); kernel; kernel = map_next(kernel)) {
        each_distribution(kernel, distribution_finish);
        struct kernel *next = map_next(kernel);
        if (next && strcmp(kernel->name, next->name) == 0)
            kernel->shares_name = next->shares_name = true;
    }
    map_sort(kernels, by_time);
}

static void release_kernel(void *record)
{
    struct kernel *kernel = record;
    each_distribution(kernel, distribution_release);
    free(kernel->name);
    free(kernel->symbol);
}

void kernels_release(struct map *kernels)
{
    map_clear(kernels, release_kernel);
}
