/* A trace's tree of frames, its calls' contexts, and what its host threads were seen doing. Rows
 * may come in any order. Zeroed, it is empty. See docs/reference/trace-format.md. */
#ifndef SYNCPROF_TRACE_STACKS_H
#define SYNCPROF_TRACE_STACKS_H

#include "analysis/input/row.h"
#include "analysis/support/catalog.h"

/* Twice what the preload writes. A frame below this loses its parent. */
#define MAX_STACK_DEPTH 1024

enum frame_kind {
    FRAME_LOST, /* something refers to it, but its row is gone */
    FRAME_PYTHON,
    FRAME_NATIVE,
    FRAME_OPERATOR,
    FRAME_MODULE,
};

enum owner {
    OWNED_BY_UNKNOWN,
    OWNED_BY_GENERATOR,
    OWNED_BY_STANDARD,
    OWNED_BY_FRAMEWORK,
    OWNED_BY_PACKAGE,
    OWNED_BY_USER,
};

struct code_file {
    char *path; /* NULL if its row is gone */
    enum owner owner;
};

/* Indexes are into the catalogs of struct stacks, and NONE where there is nothing. */
struct frame {
    enum frame_kind kind;
    uint32_t parent;
    int64_t number;
    char *name;       /* a function, an operator, or a module's path from its parent; may be "" */
    char *class_name; /* of a module */
    uint32_t file;
    int64_t line;
    int64_t module, offset; /* of a native frame, as in a site's `frames` */
};

struct call_context {
    bool is_known; /* otherwise its row is gone, and the rest means nothing */
    bool no_grad, is_again;
    uint32_t python, native, operator_frame, module;
};

struct spell {
    int64_t start_ns, end_ns, tid;
    int64_t holder_tid; /* or UNMEASURED */
    uint32_t place;     /* of the user's line; or NONE */
    uint32_t python, holder_python;
    uint32_t operator_frame; /* only another profiler knows it */
    enum host_state state;
};

struct stacks {
    struct catalog files, frames, contexts;
    struct spell *spells; /* in order of start, once finished */
    uint32_t spell_count;
    bool has_context, has_idle; /* they were asked for */
};

void stacks_add_meta(struct stacks *stacks, const struct row *row);
/* A call's context, or NONE. */
uint32_t stacks_context_of(struct stacks *stacks, const struct row *row);
void stacks_add_spell(struct stacks *stacks, const struct row *row, uint32_t place);
void stacks_finish(struct stacks *stacks);
void stacks_release(struct stacks *stacks);

static inline const struct frame *frame_at(const struct stacks *stacks, uint32_t index)
{
    return catalog_at(&stacks->frames, index);
}

/* Of a Python frame; NULL if that is not known. */
const struct code_file *file_of(const struct stacks *stacks, const struct frame *frame);
/* A library's file from its package on, as `torch/optim/adam.py`; any other's name alone. */
const char *short_path(const struct code_file *file);
/* NULL for NONE, and for one whose row is gone. */
const struct call_context *context_at(const struct stacks *stacks, uint32_t index);

#endif
