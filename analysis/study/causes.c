#include "analysis/study/causes.h"

#include "analysis/trace/call.h"

const struct cause_words cause_words[CAUSE_COUNT] = {
    [CAUSE_UNKNOWN] = {NULL, "ran its own code", "the program's own code", NULL},
    [CAUSE_DATA_LOADER] = {"data_loader", "waited for the data loader", "the data loader", NULL},
    [CAUSE_GC] = {"gc", "collected garbage", "Python's garbage collector", NULL},
    [CAUSE_GIL] = {"gil", "waited for the GIL", "a thread that cannot get the GIL", NULL},
    [CAUSE_IO] = {"io", "read or wrote data", "files or sockets", NULL},
    [CAUSE_SLEEP] = {"sleep", "slept", "a thread that sleeps", NULL},
    [CAUSE_LOCK] = {"lock", "waited for another thread or process", "a thread that is blocked",
                    NULL},
    [CAUSE_HOST_COMPUTE] = {"host_compute", "computed", "the program's own code", NULL},
    [CAUSE_DESCHEDULED] = {"descheduled", "waited for a CPU", "a thread that gets no CPU", NULL},
    [CAUSE_GPU_WAIT] = {"gpu_wait", "waited for a result", "the host to take its results", NULL},
    [CAUSE_COMPILE] = {"compile", "compiled", "a compiler", "Compiling"},
    [CAUSE_AUTOTUNE] = {"autotune", "timed rival kernels", "an autotuner", "Autotuning"},
    [CAUSE_CAPTURE] = {"capture", "captured a new graph", "a graph's capture", "Graph capture"},
    [CAUSE_LAZY_LOAD] = {"lazy_load", "loaded new code", "code to be loaded", "Loading code"},
    [CAUSE_ALLOCATOR_RETRY] = {"allocator_retry", "freed its cache", "an allocator", NULL},
};

/* Compiled code runs under frames of its compiler's package too, so those go by file or function.
 */
static const struct {
    const char *path;     /* a part of it */
    const char *function; /* how it begins */
    unsigned clues;
} libraries[] = {
    {"/torch/utils/data/", "", IN_LOADER},
    {"/torch/utils/data/dataloader.py", "", IN_DATALOADER},
    {"/torch/utils/data/dataloader.py", "_get_iterator", RESTARTS_WORKERS},
    {"/torch/utils/data/dataloader.py", "_shutdown_workers", RESTARTS_WORKERS},
    {"/torch/utils/data/_utils/fetch.py", "", LOADS_BATCH},
    {"/accelerate/data_loader.py", "", IN_LOADER},
    {"/datasets/arrow_dataset.py", "__getitem", IN_LOADER},
    {"/datasets/arrow_dataset.py", "__iter__", IN_LOADER},
    {"/datasets/iterable_dataset.py", "", IN_LOADER},
    {"/ffcv/loader/", "", IN_LOADER},
    {"/grain/_src/", "", IN_LOADER},
    {"/litdata/streaming/", "", IN_LOADER},
    {"/loops/fetchers.py", "", IN_LOADER},
    {"/nvidia/dali/", "", IN_LOADER},
    {"/ray/data/", "", IN_LOADER},
    {"/tensorflow/python/data/", "", IN_LOADER},
    {"/torchdata/", "", IN_LOADER},
    {"/webdataset/", "", IN_LOADER},

    {"/threading.py", "wait", AWAITS},
    {"/multiprocessing/connection.py", "poll", AWAITS},
    {"/torch/multiprocessing/reductions.py", "rebuild", RECEIVES},

    {"/torch/_dynamo/convert_frame.py", "", IN_COMPILER},
    {"/torch/_dynamo/backends/common.py", "_wrapped_bw_compiler", IN_COMPILER},
    {"/torch/_inductor/compile_fx.py", "compile_fx", IN_COMPILER},
    {"/torch/_inductor/async_compile.py", "triton", IN_COMPILER},
    {"/torch/_inductor/async_compile.py", "wait", IN_COMPILER},
    {"/torch/_inductor/runtime/triton_heuristics.py", "precompile", IN_COMPILER},
    {"/torch/utils/cpp_extension.py", "", IN_COMPILER},
    {"/triton/compiler/compiler.py", "compile", IN_COMPILER},
    {"/triton/runtime/build.py", "", IN_COMPILER},
    {"/jax/_src/compiler.py", "", IN_COMPILER},
    {"/jax/_src/interpreters/mlir.py", "", IN_COMPILER},
    {"/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr", IN_COMPILER},
    {"/jax/_src/interpreters/pxla.py", "compile", IN_COMPILER},
    {"/jax/_src/interpreters/pxla.py", "lower_", IN_COMPILER},
    {"/numba/core/dispatcher.py", "compile", IN_COMPILER},
    {"/numba/cuda/dispatcher.py", "compile", IN_COMPILER},
    {"/cupy/cuda/compiler.py", "", IN_COMPILER},

    {"/torch/_inductor/cudagraph_trees.py", "record_function", IN_CAPTURE},
    {"/torch/_inductor/cudagraph_trees.py", "run_eager", IN_CAPTURE},
    {"/torch/_dynamo/metrics_context.py", "finish", IN_CAPTURE}, /* its log of either */

    {"/torch/serialization.py", "", IN_SERIALIZER},
    {"/torch/distributed/checkpoint/", "", IN_SERIALIZER},
    {"/safetensors/", "", IN_SERIALIZER},
    {"/numpy/lib/npyio.py", "", IN_SERIALIZER},
    {"/numpy/lib/_npyio_impl.py", "", IN_SERIALIZER},
    {"/orbax/checkpoint/", "", IN_SERIALIZER},
    {"/flax/training/checkpoints.py", "", IN_SERIALIZER},
    {"/fsspec/", "", IN_SERIALIZER},
    {"", "save", SAVES},

    {"/torch/autograd/graph.py", "_engine_run_backward", AT_ENGINE},
    {"/torch/autograd/__init__.py", "backward", AT_ENGINE},
    {"/torch/autograd/__init__.py", "grad", AT_ENGINE},

    {"/jax/_src/array.py", "", AT_RESULT},
    {"/jax/_src/api.py", "block_until_ready", AT_RESULT},
    {"/jax/_src/api.py", "try_to_block", AT_RESULT},
    {"/tensorflow/python/framework/ops.py", "_numpy", AT_RESULT},
};

/* PyTorch's own annotations, which a trace of torch.profiler's has even without stacks. */
static unsigned operator_clues(const char *name)
{
    bool is_timed_compile = strstr(name, "(dynamo_timed)") && strstr(name, "compile");
    return (strstr(name, "enumerate(Data") ? IN_LOADER : 0) |
           (strstr(name, "enumerate(DataLoader)") ? IN_DATALOADER : 0) |
           (strstr(name, "#_SingleProcessDataLoaderIter") ? LOADS_BATCH : 0) |
           (is_timed_compile ? IN_COMPILER : 0);
}

/* A library that is being imported is not yet doing its job. */
static unsigned own_clues(const struct stacks *stacks, const struct frame *frame)
{
    if (frame->kind == FRAME_OPERATOR)
        return operator_clues(frame->name);
    const struct code_file *file = file_of(stacks, frame);
    if (!file || file->owner == OWNED_BY_USER || strcmp(frame->name, "<module>") == 0)
        return 0;
    unsigned clues = file->owner == OWNED_BY_STANDARD    ? AT_STANDARD
                     : file->owner == OWNED_BY_FRAMEWORK ? AT_FRAMEWORK
                                                         : 0;
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strncmp(frame->name, libraries[i].function, strlen(libraries[i].function)) == 0 &&
            strstr(file->path, libraries[i].path))
            clues |= libraries[i].clues;
    return clues;
}

uint16_t *clues_of_frames(const struct stacks *stacks)
{
    uint32_t count = stacks->frames.count;
    uint16_t *own = allocate_array(count, sizeof *own), *all = allocate_array(count, sizeof *all);
    for (uint32_t i = 0; i < count; i++)
        all[i] = own[i] = (uint16_t)own_clues(stacks, frame_at(stacks, i));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t outer = frame_at(stacks, i)->kind == FRAME_NATIVE ? NONE : i;
        for (; outer != NONE; outer = frame_at(stacks, outer)->parent)
            all[i] |= (uint16_t)(own[outer] & ~INNERMOST_CLUES);
    }
    free(own);
    return all;
}

enum cause cause_of(enum host_state state, unsigned clues)
{
    static const enum cause of_state[HOST_STATE_COUNT] = {[HOST_RUNNING] = CAUSE_HOST_COMPUTE,
                                                          [HOST_DESCHEDULED] = CAUSE_DESCHEDULED,
                                                          [HOST_SLEEP] = CAUSE_SLEEP,
                                                          [HOST_LOCK] = CAUSE_LOCK,
                                                          [HOST_IO] = CAUSE_IO,
                                                          [HOST_GIL] = CAUSE_GIL,
                                                          [HOST_GC] = CAUSE_GC};
    if (state == HOST_GC || state == HOST_GIL)
        return of_state[state];
    if (clues & IN_LOADER)
        return CAUSE_DATA_LOADER;
    if (clues & IN_COMPILER)
        return CAUSE_COMPILE;
    if (clues & IN_CAPTURE)
        return CAUSE_CAPTURE;
    if (clues & IN_SERIALIZER)
        return CAUSE_IO;
    /* The cause is whatever autograd's thread is doing. */
    return state == HOST_LOCK && (clues & AT_ENGINE) ? CAUSE_UNKNOWN : of_state[state];
}
