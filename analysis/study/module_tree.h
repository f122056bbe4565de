/* The modules of one trace's model: PyTorch's, or the scopes in XLA's names. Zeroed, it is empty.
 */
#ifndef SYNCPROF_STUDY_MODULE_TREE_H
#define SYNCPROF_STUDY_MODULE_TREE_H

#include "analysis/support/catalog.h"
#include "analysis/trace/call.h"

/* A module deeper than this counts as the one around it. */
#define MAX_MODULE_DEPTH 32

struct module {
    uint32_t parent, root, depth;
    uint32_t fold;    /* the first that differs from this one only in the numbers of layers */
    char *name;       /* `layers.3`: from its parent. Its class, if the parent does not hold it */
    char *path;       /* `model.layers.3`. As in named_modules, it does not begin with the root */
    char *class_name; /* "" for a scope */
    char *pattern;    /* `layers.*` */
};

struct module_tree {
    struct catalog modules; /* parents come first */
    struct map folds;
};

/* Finds or adds one. `parent` may be NONE. */
uint32_t module_number(struct module_tree *tree, uint32_t parent, const char *name,
                       const char *class_name);
void module_tree_release(struct module_tree *tree);

static inline const struct module *module_at(const struct module_tree *tree, uint32_t index)
{
    return catalog_at(&tree->modules, index);
}

/* The innermost that holds both; or NONE. */
uint32_t common_module(const struct module_tree *tree, uint32_t a, uint32_t b);

/* Makes `*folded`, which is NULL or on the heap, stand for one more name of its fold: `layers.0`
 * and `layers.1` give `layers.*`. */
void fold_name(char **folded, const char *name);

/* "self_attn (LlamaAttention)", or just the name if the class adds nothing. The caller frees it. */
char *module_words(const char *name, const char *class_name);

#endif
