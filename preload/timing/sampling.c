#include "preload/timing/sampling.h"

#include "preload/base/settings.h"
#include "preload/gpu/kernels.h"

/* Sizes that differ eightfold or more are sampled apart. */
#define SIZE_CLASSES 12U

/* The families of work that are not kernels come first. */
#define DIRECTIONS 8
#define GRAPH_FAMILIES 64
#define FIRST_GRAPH_FAMILY (KIND_COUNT + DIRECTIONS)
#define FIRST_KERNEL_FAMILY (FIRST_GRAPH_FAMILY + GRAPH_FAMILIES)

/* Shared, so that a program which keeps starting threads does not keep starting afresh. */
static _Atomic uint32_t operations_seen[SAMPLING_STRATA];
static _Atomic int64_t usual_exec_ns[SAMPLING_STRATA];
static _Atomic int64_t auto_block_size = AUTO_FIRST_BLOCK_SIZE, auto_typical_ns = US;

/* "HtoD" and its like. */
static unsigned direction_number(const char *direction)
{
    return direction[0] == 'P' ? 4 : (direction[0] == 'H') * 2U + (direction[3] == 'H');
}

static unsigned family_of(const struct call_request *request)
{
    if (request->kernel)
        return FIRST_KERNEL_FAMILY + request->kernel->serial;
    if (request->graph_number)
        return FIRST_GRAPH_FAMILY + request->graph_number % GRAPH_FAMILIES;
    return request->direction ? KIND_COUNT + direction_number(request->direction) : request->kind;
}

unsigned sampling_stratum(const struct call_request *request)
{
    uint64_t size = request->bytes;
    if (request->kind == KIND_KERNEL)
        size = (uint64_t)request->grid[0] * request->grid[1] * request->grid[2] *
               request->block[0] * request->block[1] * request->block[2];
    unsigned size_class = (unsigned)(63 - __builtin_clzll(size | 1)) / 3 % SIZE_CLASSES;
    return (family_of(request) * SIZE_CLASSES + size_class) % SAMPLING_STRATA;
}

static uint32_t random_below(struct sampler *sampler, uint32_t limit)
{
    uint64_t state = sampler->random_state ? sampler->random_state : (uint64_t)now_ns();
    sampler->random_state = state * UINT64_C(6364136223846793005) + 1; /* Knuth's multiplier */
    return (uint32_t)((sampler->random_state >> 32) * limit >> 32);
}

/* Half of the budget is shared out by count, and half by execution time: the long kernels are most
 * of a total, and lose least to an event. */
static int64_t affordable_block_size(unsigned stratum)
{
    int64_t typical_ns = auto_typical_ns;
    int64_t size = auto_block_size * 2 * typical_ns / (typical_ns + usual_exec_ns[stratum]) + 1;
    return min_ns(size, AUTO_MAX_BLOCK_SIZE);
}

__attribute__((noinline)) static uint32_t next_block_size(unsigned stratum)
{
    uint32_t size =
        settings.sample_auto ? (uint32_t)affordable_block_size(stratum) : settings.sample;
    uint32_t earned = operations_seen[stratum] / (settings.sample_auto ? AUTO_RAMP : SAMPLING_RAMP);
    return earned >= size ? size : earned ? earned : 1;
}

uint32_t sampling_weight(struct sampler *sampler, const struct call_request *request)
{
    unsigned stratum = sampling_stratum(request);
    struct block *block = &sampler->blocks[stratum];
    if (!block->left) {
        block->left = block->size = next_block_size(stratum);
        block->pick = random_below(sampler, block->size);
    }
    if (--block->left != block->pick)
        return 0;
    /* By the picks, since a thread may never finish a block that it starts. */
    if (operations_seen[stratum] < settings.sample * SAMPLING_RAMP)
        operations_seen[stratum] += block->size;
    return block->size;
}

void sampling_set_pace(int64_t block_size, int64_t typical_ns)
{
    auto_block_size = min_ns(block_size, TRACE_MAX_SAMPLE);
    auto_typical_ns = min_ns(max_ns(typical_ns, 1), SECOND);
}

void sampling_note_execution(unsigned stratum, int64_t exec_ns)
{
    int64_t usual_ns = usual_exec_ns[stratum];
    usual_exec_ns[stratum] = usual_ns ? usual_ns + (exec_ns - usual_ns) / 8 : exec_ns;
}
