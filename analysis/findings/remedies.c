#include "analysis/findings/remedies.h"

#define IN_LIBRARY                                                                                 \
    .cut_dispatch = "That time is inside the framework's own calls, and a larger batch spreads "   \
                    "it."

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
    .find_interruption = "What strikes at any line is garbage collection, a thread that holds "    \
                         "the GIL, or a busy machine."
#define SAVE_ASIDE                                                                                 \
    "Save less often, or copy into pinned memory and write the file from another thread."
#define PREPARE_EARLY "Prepare the next epoch's input while this one runs."
#define COMPARE_INPUTS                                                                             \
    "Compare the shapes and types of the inputs there, and pad them to a few fixed sizes if they " \
    "vary."
/* What Python's frameworks other than PyTorch have in common. */
#define OTHER_PYTHON                                                                               \
    PYTHON_PAUSES,                                                                                 \
        .keep_loader = PREPARE_EARLY, .save_aside = SAVE_ASIDE,                                    \
        .let_go = "Unless it is meant to, look for a list that keeps each step's arrays."

const struct loader_remedies loader_remedies = {
    .no_workers = "The DataLoader loads each batch in the loop's own thread: give it num_workers, "
                  "and persistent_workers=True.",
    .few_workers = "The DataLoader's workers do not keep up: give it more num_workers, or make "
                   "each item cheaper to load.",
    .starts = "The DataLoader's workers were starting: call iter() on it earlier. If it makes more "
              "passes, persistent_workers=True spares the later ones.",
    .restarts =
        "The DataLoader starts its workers anew for each pass: give it persistent_workers=True.",
    .first_batch = "The DataLoader keeps its workers, but fetches nothing ahead for a new pass. "
                   "Make the passes longer, with a sampler that covers several.",
    .slow_batch = "A batch was slow to load, so look at what the dataset does for it. More "
                  "num_workers or a larger prefetch_factor lets the DataLoader hide that.",
    .receives =
        "The batches were ready, but taking their tensors from the workers was slow. Give the "
        "DataLoader pin_memory=True, which does that on another thread, or put fewer tensors in a "
        "batch.",
    .other =
        "Let the loader prefetch on more threads or processes, or make each item cheaper to load.",
};

static const struct remedies cuda = {
    .synchronize = "cudaDeviceSynchronize()",
    .keep_on_gpu = "Keep the value on the GPU, and copy it back once after the loop or every few "
                   "hundred turns.",
    .make_on_gpu = "Pass the value as a kernel argument, or upload all of them before the loop.",
    .pin_upload = "Allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister.",
    .pin_download =
        "Allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister.",
    .upload_later = "Copy with cudaMemcpyAsync.",
    .keep_memory = "Allocate once outside the loop, or use cudaMallocAsync and cudaFreeAsync.",
    .hide = "Launch the GPU's next work before that code runs, or move it to another thread.",
    .stop_recompiling = "Compile and load each module once, outside the loop, and keep it.",
    .keep_loader = PREPARE_EARLY,
    .for_cause = {ANY_CAUSES},
    .find_slow_batch = "An upload follows, so look first at where its data comes from.",
    .find_interruption =
        "What strikes at any line is a lock that another thread holds, paging, or a busy machine.",
    .save_aside = SAVE_ASIDE,
    .let_go = "Unless it is meant to, free what each step allocates, or allocate once.",
};

static const struct remedies pytorch = {
    .synchronize = "torch.cuda.synchronize()",
    .keep_on_gpu =
        ".item(), .cpu(), print, `if tensor:` and boolean masks all wait. Keep the value "
        "on the GPU (total += loss.detach()) and read it once, after the loop.",
    .make_on_gpu = "Make the tensor on the GPU or before the loop, or send it with "
                   ".to(device, non_blocking=True).",
    .pin_upload = "Pin the tensor: .pin_memory(), or pin_memory=True in a DataLoader.",
    .upload_later = "Send it with .to(device, non_blocking=True).",
    .pin_download = "Copy into a tensor that you made once with pin_memory=True: "
                    "buffer.copy_(result).",
    .keep_memory = "No allocation failed, so something at that line empties PyTorch's cache, or "
                   "allocates past it. Move that out of the loop.",
    .hide =
        "Move that work out of the loop or onto the GPU, or launch the GPU's next work before it.",
    IN_LIBRARY,
    .stop_recompiling =
        COMPARE_INPUTS " TORCH_LOGS=recompiles prints what made Dynamo compile again.",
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
    .keep_on_gpu =
        "float(), .get(), print and `if array:` all wait. Keep the value on the GPU, and "
        "read it after the loop or every few hundred turns.",
    .make_on_gpu = "Make the array on the GPU, or before the loop.",
    .pin_upload = "Make the host array with cupyx.empty_pinned.",
    .upload_later = "Send it with array.set(host, stream=...).",
    .pin_download = "Make the host array once with cupyx.empty_pinned, and use .get(out=array).",
    .keep_memory =
        "Let CuPy's memory pool keep what the loop frees, or make the arrays once before it.",
    .hide = "Move it out of the loop, onto the GPU, or to another process.",
    IN_LIBRARY,
    .stop_recompiling = "CuPy compiles for each new source and type. Make each kernel once, "
                        "outside the loop, and pass what varies as an argument.",
    OTHER_PYTHON,
};

static const struct remedies jax = {
    .synchronize = "jax.block_until_ready(result)",
    .lacks_events = true,
    .keep_on_gpu = "float(), numpy.asarray, print and `if array:` all wait. Keep the value on the "
                   "GPU, and read it after the loop.",
    .make_on_gpu = "Call jax.device_put once, before the loop.",
    .pin_upload = "Call jax.device_put once, before the loop, or a step ahead.",
    .upload_later = "",
    .pin_download = "Bring less back, or start early with .copy_to_host_async().",
    .keep_memory =
        "XLA's default allocator keeps its memory: see whether XLA_PYTHON_CLIENT_ALLOCATOR is set.",
    .hide = "Move that work out of the loop, or call the jitted step before it and read the step's "
            "result after.",
    .cut_dispatch =
        "That is JAX's dispatch, which each call pays for each array: make fewer and larger calls.",
    .stop_recompiling = "JAX compiles anew for each shape, type and static argument, and "
                        "JAX_EXPLAIN_CACHE_MISSES=1 prints which changed. If it is a shape, pad "
                        "the input or drop the short batch.",
    OTHER_PYTHON,
};

static const struct remedies numba = {
    .synchronize = "numba.cuda.synchronize()",
    .keep_on_gpu =
        "Keep the value in a device array, and call .copy_to_host() once, after the loop.",
    .make_on_gpu =
        "Pass the value as a scalar argument, or call cuda.to_device once, before the loop.",
    .pin_upload = "Make the host array with cuda.pinned_array.",
    .upload_later = "Give the copy a stream=, so that it does not wait.",
    .pin_download =
        "Make the host array once with cuda.pinned_array, and pass it to .copy_to_host().",
    .keep_memory = "Numba has no memory pool: make the device arrays once, before the loop.",
    .hide = "Move it out of the loop, onto the GPU, or to another process.",
    .cut_dispatch = "That is Numba's dispatch, which each launch pays: do more in each kernel.",
    .stop_recompiling = "Numba compiles for each new function, and each new set of argument types. "
                        "Define each kernel once, outside the loop, and keep its types the same.",
    OTHER_PYTHON,
};

static const struct remedies python = {
    .synchronize = "your framework's synchronize",
    .keep_on_gpu =
        "Keep the value on the GPU, and read it after the loop or every few hundred turns.",
    .make_on_gpu = "Make the value on the GPU, or upload it before the loop.",
    .pin_upload = "Keep the host's data in pinned memory.",
    .upload_later = "Copy asynchronously.",
    .pin_download = "Copy into a pinned buffer that you made once.",
    .keep_memory = "Allocate once outside the loop, and use that memory again.",
    .hide = "Move it out of the loop, onto the GPU, or to another process.",
    IN_LIBRARY,
    .stop_recompiling = COMPARE_INPUTS,
    OTHER_PYTHON,
};

const struct remedies *remedies_for(const struct study *study)
{
    static const struct remedies *const tables[FRAMEWORK_COUNT] = {
        [FRAMEWORK_CUDA] = &cuda, [FRAMEWORK_PYTHON] = &python, [FRAMEWORK_PYTORCH] = &pytorch,
        [FRAMEWORK_JAX] = &jax,   [FRAMEWORK_CUPY] = &cupy,     [FRAMEWORK_NUMBA] = &numba};
    return tables[study->toolkit.framework];
}
