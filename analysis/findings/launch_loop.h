/* A loop that launch_bound has found: what it launches, who runs it, and whether it repeats.
 *
 *     launch_loop.c       which launches are the model's, and their sums
 *     launch_forms.c      whether its steps launch the same, in the same shapes
 *     launch_owner.c      which library or compiler runs it
 *     launch_graph.c      what a graph of it would save
 *     launch_remedies.c   the advice that all that allows
 */
#ifndef SYNCPROF_FINDINGS_LAUNCH_LOOP_H
#define SYNCPROF_FINDINGS_LAUNCH_LOOP_H

#include "analysis/findings/launch_thresholds.h"
#include "analysis/findings/rules.h"

enum role {
    NO_LAUNCH, /* of this loop */
    AROUND_MODEL,
    IN_MODEL,
    IN_OPTIMIZER,
    ROLE_COUNT
};

enum kernel_class {
    OTHER_KERNEL,
    POINTWISE, /* or a reduction or a copy: what a compiler fuses */
    MATRIX,    /* a library's product, convolution or attention */
    FOREACH,   /* PyTorch's for a list of tensors, as in an optimizer */
    CLASS_COUNT
};

enum form {
    FIXED_FORM,
    FEW_FORMS,
    GROWING_SHAPES,
    VARYING_SHAPES,
    VARYING_LAUNCHES,
};

enum loop_owner {
    USERS_LOOP,
    UNNAMED_LIBRARY,
    GENERATE,
    TRAINER,
    LIGHTNING,
    DIFFUSERS,
    OWNER_COUNT
};

struct launch_loop {
    const struct study *study;
    const struct call *first, *last;
    uint8_t *roles;   /* for each call from the first to the last */
    uint8_t *classes; /* for each label */
    bool has_phases;  /* so the roles are known, and not guessed from kernels' names */

    /* The rest is of its typical steps; or of all of it, if `steps` is 0. */
    int64_t steps, launches, waits;
    int64_t of_role[ROLE_COUNT], of_class[CLASS_COUNT];
    int64_t compiled; /* launches of Inductor's kernels */
    int64_t graphs, graphs_ns, exec_ns;

    enum form form;
    int64_t fewest, most; /* launches in a step, but for the odd one */
    int64_t padded_ns;    /* the GPU's time if each step were one of the largest */

    enum loop_owner owner;
    bool has_static_cache, has_growing_cache, has_torch_optimizer, has_sgd;
    const char *sizing_operator; /* whose result has a size that depends on the data; or NULL */
    int64_t programs;            /* XLA's */
    char *main_program;          /* one that is more than an operation; or NULL */
};

/* The caller sets the first three fields. */
void launch_loop_survey(struct launch_loop *loop);
void launch_loop_release(struct launch_loop *loop);
void find_form(struct launch_loop *loop);
void find_owner(struct launch_loop *loop);

/* Whether the sums take that call in. */
bool is_surveyed(const struct launch_loop *loop, const struct call *call);
/* NULL outside the steps. `near`, which may be NULL, is tried first. */
const struct step *step_in_loop(const struct launch_loop *loop, const struct call *call,
                                const struct step *near);

/* One supposition about a remedy. */
struct capture {
    unsigned roles;      /* that the graph holds, as bits */
    int wrapper_percent; /* 0 for a graph that the program replays itself */
    bool fuses, pads;
    int64_t gap_ns;
    bool hastens; /* the code around the graph */
    bool merges;  /* there is no graph: only runs of what is_mergeable are fused */
};

#define ANY_ROLE (1U << AROUND_MODEL | 1U << IN_MODEL | 1U << IN_OPTIMIZER)

/* By @cupy.fuse. CuPy makes a dot product or norm of pointwise kernels, but cannot fuse those. */
bool is_mergeable(const struct launch_loop *loop, const struct call *call);
struct saving graph_saving(const struct launch_loop *loop, struct capture capture);

/* What a remedy is taken to do. Its saving is by `likely`, and the other two bound that. */
struct forecast {
    const char *subject; /* of "would save"; NULL if only `best` can be told */
    struct capture likely, worst, best;
};

/* These two write the remedy. */
struct forecast advise_graph(struct finding *finding, const struct launch_loop *loop);
/* It gives what would serve if the turns are not independent; or NULL. */
const char *advise_batch(struct finding *finding, const struct launch_loop *loop);
/* False if its few kernels are not the user's to batch. */
bool is_over_data(const struct launch_loop *loop);

static inline bool is_launched(const struct trace *trace, const struct call *call)
{
    return is_work(call) && !is_transfer(trace, call) && !is_one_time(call);
}

/* No graph holds a call that waits for the GPU. Counted once for a copy and its synchronize. */
static inline bool breaks_graph(const struct call *call)
{
    return (is_synchronize(call) && !(call->marks & ENDS_COPY)) || (call->marks & SYNCHRONOUS);
}

static inline enum role role_in(const struct launch_loop *loop, const struct call *call)
{
    return (enum role)loop->roles[call - loop->first];
}

#define EACH_LOOP_CALL(loop, name)                                                                 \
    for (const struct call *(name) = (loop)->first; (name) <= (loop)->last; (name)++)

#endif
