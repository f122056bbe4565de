/* Time by stack, for flame graphs: one tree of frames, merged by name over all traces. */
#ifndef SYNCPROF_TABLES_FLAME_H
#define SYNCPROF_TABLES_FLAME_H

#include "analysis/study/study.h"

enum weight {
    WEIGHT_GPU,
    WEIGHT_LAUNCH,
    WEIGHT_WAITING,
    WEIGHT_IDLE,
    WEIGHT_COUNT
};

extern const struct weight_words {
    const char *key; /* permanent */
    const char *words;
} weight_words[WEIGHT_COUNT];

enum flame_kind {
    FLAME_USER,
    FLAME_LIBRARY,
    FLAME_MODULE, /* or a range */
    FLAME_OPERATOR,
    FLAME_NATIVE,
    FLAME_LEAF, /* a kernel, a call, or what the host was doing */
    FLAME_KIND_COUNT
};

struct flame_node {
    uint32_t parent; /* which comes before it; or NONE */
    uint32_t name;   /* in `names` */
    enum flame_kind kind;
    int64_t self_ns[WEIGHT_COUNT];
};

/* Zeroed, it is empty. */
struct flame {
    struct catalog nodes, names;
    bool is_estimated; /* GPU times were sampled */
};

/* Adds as much as the selection's `stacks` asks for. */
void flame_add(struct flame *flame, const struct study *study);
void flame_release(struct flame *flame);

/* Finds or adds the child of that name. */
uint32_t flame_child(struct flame *flame, uint32_t parent, enum flame_kind kind, const char *name);

static inline struct flame_node *flame_node_at(const struct flame *flame, uint32_t index)
{
    return catalog_at(&flame->nodes, index);
}

static inline const char *flame_name_at(const struct flame *flame, uint32_t name)
{
    return catalog_at(&flame->names, name);
}

#endif
