#include "analysis/findings/remedies.h"

#define IN_LIBRARY                                                                                 \
    .cut_dispatch = "That is the framework's own Python, and a larger batch spreads it.",          \
    .cut_unseen_dispatch =                                                                         \
        "It is most likely Python inside the line's own call, which a larger batch spreads."

static const char more_cpus[] =
    "Give the process more CPUs, or run less beside it: look at its container's quota, its "
    "affinity, and how many workers and threads it starts.";
static const char collect_less[] =
    "Call gc.freeze() after setting up, so that collections skip what lives on, or gc.disable() in "
    "the loop and collect at a time of your choosing.";

#define ANY_CAUSES                                                                                 \
    [CAUSE_SLEEP] = "Remove the sleep, or launch the GPU's next work before it.",                  \
    [CAUSE_LOCK] = "Start what it waits for earlier, or launch the GPU's next work first.",        \
    [CAUSE_IO] = "Read or write less often, or do it on another thread while the GPU works.",      \
    [CAUSE_DESCHEDULED] = more_cpus
#define PYTHON_PAUSES                                                                              \
    .for_cause =                                                                                   \
        {ANY_CAUSES, [CAUSE_GC] = collect_less,                                                    \
         [CAUSE_GIL] =                                                                             \
             "Move the holder's work to another process, or into calls that release the GIL."},    \
    .find_slow_batch = "An upload follows, so look first for a batch that was slow to load.",      \
    .find_pause =                                                                                  \
        "The usual causes are garbage collection, a wait for data, and logging or saving.",        \
    .find_interruption = "What strikes at any line is garbage collection, a thread that holds "    \
                         "the GIL, or a busy machine."
#define SAVE_ASIDE                                                                                 \
    "Save less often, or copy into pinned memory and write the file from another thread."
#define PREPARE_EARLY "Prepare the next epoch's input while this one runs."
#define LET_GO "Unless it is meant to, look for a list that keeps each step's arrays."

const struct loader_remedies loader_remedies = {
    .no_workers = "The DataLoader loads each batch in the loop's own thread: give it num_workers, "
                  "and persistent_workers=True.",
    .few_workers = "The DataLoader's workers do not keep up: give it more num_workers, or make "
                   "each item cheaper to load.",
    .restarts =
        "The DataLoader starts its workers anew for each pass: give it persistent_workers=True.",
    .first_batch = "The DataLoader fetches nothing ahead for a new pass. Give it "
                   "persistent_workers=True if it lacks that, or make the passes longer.",
    .slow_batch = "A batch was slow to load, so look at what the dataset does for it. More "
                  "num_workers or a larger prefetch_factor lets the DataLoader hide that.",
    .other =
        "Let the loader prefetch on more threads or processes, or make each item cheaper to load.",
};

static const struct remedies cuda = {
    .synchronize = "cudaDeviceSynchronize()",
    .batch = "Do the whole loop in one launch, with a block or thread for each item.",
    .graph = "Capture the loop's launches in a CUDA graph, or fuse its kernels.",
    .keep_on_gpu = "Keep the value on the GPU, and copy it back once after the loop or every few "
                   "hundred turns.",
    .make_on_gpu = "Pass the value as a kernel argument, or upload all of them before the loop.",
    .pin_upload = "Allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister.",
    .pin_download =
        "Allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister.",
    .keep_memory = "Allocate once outside the loop, or use cudaMallocAsync and cudaFreeAsync.",
    .hide = "Launch the GPU's next work before that code runs, or move it to another thread.",
    .stop_recompiling = "Load modules and instantiate graphs once, outside the loop.",
    .keep_loader = PREPARE_EARLY,
    .for_cause = {ANY_CAUSES},
    .find_slow_batch = "An upload follows, so look first at where its data comes from.",
    .find_pause = "Look there for work that only some steps do, such as writing a file.",
    .find_interruption =
        "What strikes at any line is a lock that another thread holds, paging, or a busy machine.",
    .save_aside = SAVE_ASIDE,
    .let_go = "Unless it is meant to, free what each step allocates, or allocate once.",
};

static const struct remedies pytorch = {
    .synchronize = "torch.cuda.synchronize()",
    .batch = "Stack the tensors and make one call on the batch, in place of the loop.",
    .graph = "Use a larger batch, or launch it all as one CUDA graph: "
             "torch.compile(mode=\"reduce-overhead\") or torch.cuda.graph, with fixed shapes.",
    .keep_on_gpu =
        ".item(), .cpu(), print, `if tensor:` and boolean masks all wait. Keep the value "
        "on the GPU (total += loss.detach()) and read it once, after the loop.",
    .make_on_gpu = "Make the tensor on the GPU or before the loop, or send it with "
                   ".to(device, non_blocking=True).",
    .pin_upload = "Pin the tensor (.pin_memory(), or pin_memory=True in a DataLoader) and send it "
                  "with .to(device, non_blocking=True).",
    .pin_download = "Copy into a tensor that you made once with pin_memory=True: "
                    "buffer.copy_(result).",
    .keep_memory = "Do not call torch.cuda.empty_cache() in the loop. If you do not, the GPU is "
                   "short of memory: use a smaller batch.",
    .hide =
        "Move that work out of the loop or onto the GPU, or launch the GPU's next work before it.",
    IN_LIBRARY,
    .stop_recompiling =
        "New tensor shapes are the usual cause: pad inputs to a few fixed sizes, or "
        "use torch.compile(dynamic=True).",
    .keep_loader =
        "If a DataLoader starts its workers anew there, give it persistent_workers=True.",
    .cut_history = "The backward pass grows, so a tensor carries its history from step to step: "
                   ".detach() what the loop keeps, such as a hidden state.",
    PYTHON_PAUSES,
    .save_aside = SAVE_ASIDE,
    .let_go = "Unless it is meant to, look for a list or a sum that keeps each step's tensors, "
              "such as total += loss, and .detach() or drop them.",
};

static const struct remedies cupy = {
    .synchronize = "cupy.cuda.Device().synchronize()",
    .batch = "Stack the arrays and make one call on the batch, or merge the operations with "
             "@cupy.fuse.",
    .graph = "Merge the operations with @cupy.fuse, or capture them in a graph with "
             "Stream.begin_capture(), which refuses cuBLAS calls such as dot and matmul.",
    .keep_on_gpu =
        "float(), .get(), print and `if array:` all wait. Keep the value on the GPU, and "
        "read it after the loop or every few hundred turns.",
    .make_on_gpu = "Make the array on the GPU, or before the loop.",
    .pin_upload = "Make the host array with cupyx.empty_pinned.",
    .pin_download = "Make the host array once with cupyx.empty_pinned, and use .get(out=array).",
    .keep_memory = "Leave the memory pool alone in the loop.",
    .hide = "Move it out of the loop, onto the GPU, or to another process.",
    IN_LIBRARY,
    .stop_recompiling = "Make each kernel once, outside the loop, and keep its types the same.",
    .keep_loader = PREPARE_EARLY,
    PYTHON_PAUSES,
    .save_aside = SAVE_ASIDE,
    .let_go = LET_GO,
};

static const struct remedies jax = {
    .synchronize = "jax.block_until_ready(result)",
    .batch = "Put the loop under jax.jit, as jax.vmap or jax.lax.scan.",
    .graph = "Put the whole step under jax.jit.",
    .keep_on_gpu = "float(), numpy.asarray, print and `if array:` all wait. Keep the value on the "
                   "GPU, and read it after the loop.",
    .make_on_gpu = "Call jax.device_put once, before the loop.",
    .pin_upload = "Call jax.device_put once, before the loop, or a step ahead.",
    .pin_download = "Bring less back, or start early with .copy_to_host_async().",
    .keep_memory = "Leave XLA's default allocator on.",
    .hide = "Move that work out of the loop, or call the jitted step before it and read the step's "
            "result after.",
    .cut_dispatch = "That is tracing and dispatch: put the whole step under jax.jit.",
    .cut_unseen_dispatch = "If it is tracing and dispatch inside the line's own call, put the "
                           "whole step under jax.jit.",
    .stop_recompiling = "New shapes or static arguments are the usual cause: pad inputs to a few "
                        "fixed sizes, and call jax.jit once.",
    .keep_loader = PREPARE_EARLY,
    PYTHON_PAUSES,
    .save_aside = SAVE_ASIDE,
    .let_go = LET_GO,
};

const struct remedies *remedies_for(const struct trace *trace)
{
    /* By how each names its kernels. */
    static const struct {
        const char *sign;
        const struct remedies *remedies;
    } signs[] = {{"elementwise_kernel", &pytorch},
                 {"triton_", &pytorch},
                 {"cupy_", &cupy},
                 {"_fusion", &jax},
                 {"wrapped_", &jax}};
    if (!trace->python)
        return &cuda;
    for (size_t sign = 0; sign < COUNT_OF(signs); sign++)
        for (uint32_t i = 0; i < trace->labels.count; i++)
            if (label_at(trace, i)->kind == KIND_KERNEL &&
                strstr(label_at(trace, i)->name, signs[sign].sign))
                return signs[sign].remedies;
    return &pytorch;
}
