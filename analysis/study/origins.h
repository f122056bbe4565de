/* Where in its program each call came from: phase, operator, module and library line. See
 * docs/reference/attribution.md.
 *
 *     torch_stacks.c   what one of PyTorch's stacks says
 *     xla_names.c      what the names of XLA's ranges say
 *     call_phases.c    the phase of calls whose stacks do not settle it, from their neighbours
 *     origins.c        all that for one trace
 */
#ifndef SYNCPROF_STUDY_ORIGINS_H
#define SYNCPROF_STUDY_ORIGINS_H

#include "analysis/steps/steps.h"
#include "analysis/study/module_tree.h"

enum phase {
    PHASE_DATA,
    PHASE_FORWARD,
    PHASE_BACKWARD,
    PHASE_OPTIMIZER,
    PHASE_EVALUATION,
    PHASE_OTHER,
    PHASE_COUNT,
    PHASE_UNKNOWN = PHASE_COUNT /* a stack does not say; no call is left with it */
};

/* Permanent. */
extern const char *const phase_names[PHASE_COUNT];

/* What the calls of one context, or of one of XLA's ranges, have in common. */
struct origin {
    char *operator_name; /* the innermost; or NULL */
    char *library_line;  /* `transformers/trainer.py:1756`; NULL if the user's line made the call */
    uint32_t module;     /* or NONE */
    enum phase phase;
    enum phase captured_phase; /* of the nodes that its calls became */
    bool no_grad; /* the program turned autograd off, and not a custom Function for its forward */
    bool is_xla;
};

/* Zeroed, as for a trace with no context, it is empty. */
struct origins {
    struct origin *list; /* for each context, then each node of the tree of ranges, then for none */
    uint32_t count;
    struct module_tree tree;
    uint8_t *signs; /* of each frame, for a stack_reader */
    struct call_role {
        uint8_t phase;   /* enum phase */
        bool begins_run; /* of its operator */
    } * roles;           /* for each call; NULL unless a framework names something */
};

/* Also gives waits and transfers a place for each library line behind their site, so that no rule
 * takes them for one call. */
void origins_find(struct origins *origins, struct trace *trace);
/* Fills in `roles` and each `captured_phase`. */
void origins_find_roles(struct origins *origins, const struct trace *trace,
                        const struct steps *steps);
void origins_release(struct origins *origins);

/* Unless they are empty. */
static inline uint32_t origin_index(const struct origins *origins, const struct trace *trace,
                                    const struct call *call)
{
    if (call->range != NONE) {
        uint32_t index = trace->stacks.contexts.count + trace->ranges[call->range].node;
        if (origins->list[index].is_xla)
            return index;
    }
    return call->context == NONE ? origins->count - 1 : call->context;
}

static inline const struct origin *origin_of(const struct origins *origins,
                                             const struct trace *trace, const struct call *call)
{
    return &origins->list[origin_index(origins, trace, call)];
}

/* These two need `roles`. */
static inline enum phase phase_of(const struct origins *origins, const struct trace *trace,
                                  const struct call *call)
{
    if (call->marks & IN_GRAPH)
        return origin_of(origins, trace, call)->captured_phase;
    return (enum phase)origins->roles[call - trace->calls].phase;
}

/* Fills in an origin for each node of the tree of ranges, and tells whether any is XLA's. */
bool read_xla_names(struct origin *origins, struct module_tree *tree, const struct trace *trace);

#endif
