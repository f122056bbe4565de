/* Advice for a launch-bound loop: none that it already follows, and none that it cannot. */
#include "analysis/findings/launch_loop.h"

#define REDUCE_OVERHEAD "mode=\"reduce-overhead\""
#define MODEL (1U << IN_MODEL)

/* The program captures and replays those launches itself. */
static struct forecast by_hand(const char *subject, unsigned roles)
{
    return (struct forecast){subject, .likely = {.roles = roles, .gap_ns = NODE_GAP_NS},
                             .worst = {.roles = roles, .pads = true, .gap_ns = SLOW_NODE_GAP_NS},
                             .best = {.roles = ANY_ROLE, .gap_ns = -TIMING_ERROR_NS}};
}

/* They become one kernel, or a few. */
static struct forecast by_fusing(const char *subject, unsigned roles)
{
    struct forecast forecast = by_hand(subject, roles);
    forecast.likely.fuses = true;
    forecast.best = (struct capture){.roles = roles, .fuses = true, .gap_ns = -TIMING_ERROR_NS};
    return forecast;
}

static bool has_model(const struct launch_loop *loop)
{
    return reaches(loop->of_role[IN_MODEL], MAIN_PART_PERCENT,
                   loop->launches - loop->of_role[IN_OPTIMIZER]);
}

static struct forecast by_compiler(const struct launch_loop *loop)
{
    unsigned roles = loop->of_role[IN_MODEL] && (loop->owner != USERS_LOOP || has_model(loop))
                         ? MODEL
                         : MODEL | 1U << AROUND_MODEL;
    return (struct forecast){
        "That", .likely = {roles, WRAPPER_PERCENT, .fuses = true, .gap_ns = NODE_GAP_NS},
        .worst = {roles, SLOW_WRAPPER_PERCENT, .pads = true, .gap_ns = SLOW_NODE_GAP_NS},
        .best = {.roles = roles, .fuses = true, .gap_ns = -TIMING_ERROR_NS, .hastens = true}};
}

static int64_t per_step(const struct launch_loop *loop, int64_t count)
{
    return (count + loop->steps / 2) / loop->steps;
}

static bool replays_graphs(const struct launch_loop *loop)
{
    return loop->steps ? reaches(loop->graphs, MAIN_PART_PERCENT, loop->steps)
                       : loop->graphs >= LOOP_COUNT;
}

static bool is_compiled(const struct launch_loop *loop)
{
    return reaches(loop->compiled, COMPILED_PERCENT,
                   has_model(loop) ? loop->of_role[IN_MODEL] : loop->launches);
}

static bool has_growing_shapes(const struct launch_loop *loop)
{
    return loop->form == GROWING_SHAPES || loop->has_growing_cache;
}

/* What must be done before any graph. `pad` is how, in the framework's terms. */
static void advise_shapes(struct finding *finding, const struct launch_loop *loop, const char *pad)
{
    if (has_growing_shapes(loop))
        ADVISE(finding, "Shapes grow from step to step, and a graph needs them fixed: first give "
                        "what grows its full size, as a static cache does. ");
    else if (loop->sizing_operator)
        ADVISE(finding,
               "The data decides the size of what `%s` gives, and a graph needs shapes fixed: "
               "first keep the full size and mask it, as torch.where does. ",
               loop->sizing_operator);
    else if (loop->form == VARYING_SHAPES)
        ADVISE(finding, "Shapes vary from step to step, and a graph needs them fixed: first %s. ",
               pad);
    else if (loop->form == FEW_FORMS)
        ADVISE(finding, "The steps come in a few forms, and each needs a graph of its own. ");
}

static void advise_waits(struct finding *finding, const struct launch_loop *loop)
{
    if (loop->steps && reaches(loop->waits, ATTRIBUTED_PERCENT, loop->steps))
        ADVISE(finding, " Each step's %s%s for the GPU must stay outside the graph.",
               per_step(loop, loop->waits) > 1 ? COUNT(per_step(loop, loop->waits)) : "wait",
               per_step(loop, loop->waits) > 1 ? " waits" : "");
    else if (loop->waits >= LOOP_COUNT)
        ADVISE(finding, " The loop's %s waits for the GPU must stay outside the graph.",
               COUNT(loop->waits));
}

static struct forecast advise_uneven(struct finding *finding, const struct launch_loop *loop)
{
    bool is_torch = loop->study->toolkit.framework == FRAMEWORK_PYTORCH;
    ADVISE(finding,
           "No one graph holds this loop, whose turns make from %s to %s launches. Merge the "
           "launches of the part that repeats%s.",
           COUNT(loop->fewest), COUNT(loop->most),
           !is_torch           ? " into fewer kernels"
           : is_compiled(loop) ? " by batching its tensors"
                               : ", by batching its tensors or with torch.compile(dynamic=True)");
    return by_hand(NULL, ANY_ROLE);
}

static void say_graphs(struct finding *finding, const struct launch_loop *loop, bool hold_model)
{
    if (!loop->steps) {
        SAY(finding,
            " The loop already replays graphs, %s times. Its other %s launches are outside them.",
            COUNT(loop->graphs), COUNT(loop->launches - loop->graphs));
        return;
    }
    int64_t graphs = most(per_step(loop, loop->graphs), 1);
    SAY(finding, " %s already runs as %s CUDA %s", hold_model ? "The model" : "Part of a step",
        graphs > 1 ? COUNT(graphs) : "a", plural(graphs, "graph", "graphs"));
    if (loop->study->gpu_timed)
        SAY(finding, ", for %s a step", TIME(scale(loop->graphs_ns, graphs, loop->graphs)));
    SAY(finding, ". The rest is %s outside %s, which makes %s launches a step.",
        loop->owner == GENERATE ? "`generate`'s code"
        : loop->owner           ? "the library's code"
                                : "the code",
        plural(graphs, "the graph", "them"), COUNT(per_step(loop, loop->launches - loop->graphs)));
}

static struct forecast advise_graphed(struct finding *finding, const struct launch_loop *loop)
{
    bool is_torch = loop->study->toolkit.framework == FRAMEWORK_PYTORCH;
    if (reaches(loop->graphs, MAIN_PART_PERCENT, loop->launches)) {
        ADVISE(finding, "These are already graphs, but too short to pay for their launches: put "
                        "several in one.");
        return by_hand("That", ANY_ROLE);
    }
    bool hold_model = is_torch && !loop->of_class[MATRIX] &&
                      reaches(loop->graphs_ns, COMPILED_PERCENT, loop->exec_ns);
    say_graphs(finding, loop, hold_model);
    if (is_torch && loop->steps && per_step(loop, loop->graphs) > UNBROKEN_GRAPHS)
        ADVISE(finding, "If torch.compile made those graphs, TORCH_LOGS=graph_breaks shows why "
                        "there are so many. ");
    if (loop->owner == USERS_LOOP) {
        advise_shapes(finding, loop, "pad to a few fixed sizes");
        ADVISE(finding, "Bring the other launches into a graph too%s.",
               is_torch && loop->of_role[IN_OPTIMIZER] && !loop->has_sgd
                   ? "; an optimizer such as Adam then needs "
                     "capturable=True"
                   : "");
        advise_waits(finding, loop);
        return by_hand("That", ANY_ROLE);
    }
    ADVISE(finding, "Compiling the model does not reach that code. Give each step more work, which "
                    "spreads its cost, or write the loop yourself and capture all of a step.");
    return by_hand("The second", ANY_ROLE);
}

static void advise_library(struct finding *finding, const struct launch_loop *loop)
{
    if (loop->owner == GENERATE && loop->has_static_cache) {
        ADVISE(finding, "The cache is static, but `generate` replays no graph. Look for "
                        "disable_compile, or a quantized or offloaded model, which it does not "
                        "compile.");
        return;
    }
    if (loop->owner == GENERATE) {
        ADVISE(finding, "Pass cache_implementation=\"static\" to `generate`, which then runs the "
                        "model as a CUDA graph. Its own code for each token stays outside.");
        return;
    }
    advise_shapes(finding, loop, "pad the batches to a few fixed sizes");
    if (loop->owner == TRAINER)
        ADVISE(finding, "Give TrainingArguments torch_compile_" REDUCE_OVERHEAD
                        ", which runs the model as CUDA graphs. The Trainer's own code and the "
                        "optimizer stay outside.");
    else if (loop->owner == LIGHTNING)
        ADVISE(finding, "Give the Trainer torch.compile(model, " REDUCE_OVERHEAD
                        "), which runs the model as CUDA graphs. Lightning's own code and the "
                        "optimizer stay outside.");
    else if (loop->owner == DIFFUSERS)
        ADVISE(finding,
               "Replace the pipeline's unet or transformer by torch.compile(it, " REDUCE_OVERHEAD
               "), which runs it as a CUDA graph. The scheduler stays outside.");
    else if (has_growing_shapes(loop))
        ADVISE(finding, "The loop is inside one call, so look for that library's setting. In "
                        "transformers' `generate` it is cache_implementation=\"static\", which "
                        "also makes the model a graph.");
    else
        ADVISE(finding, "The loop is inside one call, so use that library's setting for "
                        "torch.compile with " REDUCE_OVERHEAD ", or hand it a model compiled so. "
                        "That makes the model a CUDA graph, but not the code around it.");
}

static struct forecast advise_pytorch(struct finding *finding, const struct launch_loop *loop)
{
    if (is_compiled(loop)) {
        advise_shapes(finding, loop, "pad to a few fixed sizes");
        ADVISE(finding,
               "The code is compiled, but no CUDA graph is replayed. If it has %s" REDUCE_OVERHEAD
               ", TORCH_LOGS=perf_hints says why not; otherwise set that.",
               loop->owner == TRAINER ? "torch_compile_" : "");
        return by_compiler(loop);
    }
    if (loop->owner != USERS_LOOP) {
        advise_library(finding, loop);
        return by_compiler(loop);
    }
    bool model_only = has_model(loop) && (loop->has_phases || has_growing_shapes(loop));
    bool optimizes = loop->of_role[IN_OPTIMIZER];
    advise_shapes(finding, loop, "pad to a few fixed sizes");
    ADVISE(finding,
           "Capture %s with torch.cuda.graph%s. torch.compile(" REDUCE_OVERHEAD
           ") is less work, but adds a cost to each call.",
           !model_only ? "the step"
           : optimizes ? "the model and the optimizer"
                       : "the model",
           optimizes && !loop->has_sgd ? " (Adam needs capturable=True)" : "");
    advise_waits(finding, loop);
    struct forecast forecast =
        by_hand("The graph", model_only ? MODEL | 1U << IN_OPTIMIZER : ANY_ROLE);
    forecast.worst = by_compiler(loop).worst;
    forecast.best.fuses = true;
    return forecast;
}

static struct forecast advise_jax(struct finding *finding, const struct launch_loop *loop)
{
    if (!loop->programs)
        ADVISE(finding, "The trace does not show how much of a step is compiled as one: "
                        "JAX_LOG_COMPILES=1 lists the programs. If there is one, run several steps "
                        "in a call with jax.lax.scan; if many, make them one function.");
    else if (loop->programs == 1)
        ADVISE(finding, "Each step is already one compiled program. Run several in a call with "
                        "jax.lax.scan, and if it has such a loop, give that unroll=.");
    else if (loop->main_program)
        ADVISE(finding,
               "Beside `%s`, the loop calls %s other compiled %s, as each operation outside a "
               "jitted function is one. Move that work into it.",
               loop->main_program, COUNT(loop->programs - 1),
               plural(loop->programs - 1, "program", "programs"));
    else
        ADVISE(finding,
               "The loop calls %s small compiled programs, as each operation outside a jitted "
               "function is one. Put the whole step under one jax.jit.",
               COUNT(loop->programs));
    return by_hand("One launch for all of it", ANY_ROLE);
}

static struct forecast advise_merging(struct finding *finding, const struct launch_loop *loop)
{
    int64_t mergeable = 0;
    EACH_LOOP_CALL(loop, call)
        mergeable +=
            role_in(loop, call) != NO_LAUNCH && is_surveyed(loop, call) && is_mergeable(loop, call);
    if (reaches(mergeable, MAIN_PART_PERCENT, loop->launches))
        ADVISE(finding, "Merge the elementwise operations with @cupy.fuse.");
    else
        ADVISE(finding,
               "Solve more or larger problems in each call, or write the step as one RawKernel. "
               "Only %s of the launches are elementwise operations that @cupy.fuse can merge.",
               units_share(mergeable, loop->launches).text);
    ADVISE(finding, " No graph applies, as %s.",
           loop->of_class[MATRIX] ? "CuPy does not capture cuBLAS calls" : "the steps differ");
    struct forecast forecast = by_fusing("Merging them", 1U << AROUND_MODEL);
    forecast.likely.merges = forecast.worst.merges = forecast.best.merges = true;
    return forecast;
}

static struct forecast advise_cupy(struct finding *finding, const struct launch_loop *loop)
{
    if (loop->of_class[MATRIX] || loop->form > FEW_FORMS)
        return advise_merging(finding, loop);
    advise_shapes(finding, loop, "");
    ADVISE(finding, "Capture the step in a graph with Stream.begin_capture(), or merge its "
                    "operations with @cupy.fuse.");
    advise_waits(finding, loop);
    struct forecast forecast = by_hand("The graph", ANY_ROLE);
    forecast.best.fuses = true;
    return forecast;
}

struct forecast advise_graph(struct finding *finding, const struct launch_loop *loop)
{
    enum framework framework = loop->study->toolkit.framework;
    if (framework == FRAMEWORK_JAX)
        return advise_jax(finding, loop);
    if (loop->has_torch_optimizer && !loop->of_class[FOREACH]) {
        ADVISE(finding, "The optimizer updates one tensor at a time: give it fused=True, or "
                        "foreach=True if it lacks that.");
        return by_fusing("That", 1U << IN_OPTIMIZER);
    }
    if (replays_graphs(loop))
        return advise_graphed(finding, loop);
    if (loop->form == VARYING_LAUNCHES && loop->owner != GENERATE)
        return advise_uneven(finding, loop);
    switch (framework) {
    case FRAMEWORK_PYTORCH:
        return advise_pytorch(finding, loop);
    case FRAMEWORK_CUPY:
        return advise_cupy(finding, loop);
    case FRAMEWORK_NUMBA:
        ADVISE(finding, "Merge the kernels, or move the loop into one.");
        return by_hand("One launch for all of it", ANY_ROLE);
    case FRAMEWORK_CUDA:
        advise_shapes(finding, loop, "launch the largest grid, and let spare blocks return");
        ADVISE(finding, "Capture the loop's launches in a CUDA graph, or fuse its kernels.");
        advise_waits(finding, loop);
        return by_hand("The graph", ANY_ROLE);
    default:
        ADVISE(finding,
               "Make fewer, larger launches. Look for a way in your library to fuse "
               "operations%s.",
               loop->form > FEW_FORMS ? "" : ", or to replay them as a CUDA graph");
        return by_hand("One launch for all of it", ANY_ROLE);
    }
}

/* XLA ends each call with a callback, so many launches to one are a loop that it has compiled. */
static bool is_inside_xla(const struct launch_loop *loop)
{
    if (loop->study->toolkit.framework != FRAMEWORK_JAX)
        return false;
    int64_t calls = 0, launches = 0;
    EACH_LOOP_CALL(loop, call) {
        calls += call->kind == KIND_OTHER;
        launches += is_launch(call);
    }
    return calls && launches > BATCHABLE_KERNELS * calls;
}

bool is_over_data(const struct launch_loop *loop)
{
    return !is_inside_xla(loop) && !replays_graphs(loop) && !loop->has_torch_optimizer &&
           loop->owner <= UNNAMED_LIBRARY;
}

const char *advise_batch(struct finding *finding, const struct launch_loop *loop)
{
    static const char *const remedies[FRAMEWORK_COUNT] = {
        [FRAMEWORK_CUDA] = "Do the whole loop in one launch, with a block or thread for each item.",
        [FRAMEWORK_NUMBA] =
            "Do the whole loop in one launch, with a block or thread for each item.",
        [FRAMEWORK_PYTHON] = "Make one call on all of the items, in place of the loop.",
        [FRAMEWORK_PYTORCH] =
            "Stack the tensors and make one call on the batch, in place of the loop.",
        [FRAMEWORK_CUPY] = "Stack the arrays and make one call on the batch, or use @cupy.fuse.",
        [FRAMEWORK_JAX] =
            "Make the loop one call: jax.lax.scan if each turn needs the last, or else jax.vmap.",
    };
    enum framework framework = loop->study->toolkit.framework;
    ADVISE(finding, "%s", remedies[framework]);
    if (loop->form != FIXED_FORM && framework != FRAMEWORK_CUDA && framework != FRAMEWORK_NUMBA)
        ADVISE(finding, " Their sizes differ, so pad them or join them end to end.");
    if (framework == FRAMEWORK_JAX)
        return NULL;
    if (framework == FRAMEWORK_NUMBA)
        return "a loop inside the kernel";
    return framework != FRAMEWORK_PYTHON && loop->form <= FEW_FORMS ? "a CUDA graph" : NULL;
}
