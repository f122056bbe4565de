/* Reads the ranges that XLA puts around its work:
 *
 *     XlaModule:#hlo_module=jit_step,program_id=7#
 *     Thunk:#name=jit(step)/transpose(jvp(LM))/Block_0/Dense_1/dot_general,hlo_op=gemm_fusion.2,...#
 */
#include "analysis/study/origins.h"

static bool skip(const char **text, const char *prefix)
{
    bool has_it = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += has_it ? strlen(prefix) : 0;
    return has_it;
}

/* Without the number that tells one of a kind from the next. NULL if it is absent, or was cut short
 * with the range's name. The caller frees it. */
static char *value_of(const char *text, const char *key)
{
    const char *value = strstr(text, key);
    if (!value || !skip(&value, key))
        return NULL;
    size_t length = strcspn(value, ".,#");
    return length && value[length] ? format_text("%.*s", (int)length, value) : NULL;
}

/* JAX writes a scope that it differentiates as `jvp(scope)`, and its backward pass as
 * `transpose(jvp(scope))`. */
static void enter_scope(struct origin *origin, struct module_tree *tree, const char *scope,
                        const char *end)
{
    for (; end > scope && end[-1] == ')'; end--) {
        if (skip(&scope, "transpose("))
            origin->phase = PHASE_BACKWARD;
        else if (skip(&scope, "jvp("))
            origin->phase = origin->phase == PHASE_BACKWARD ? PHASE_BACKWARD : PHASE_FORWARD;
        else
            break;
    }
    if (scope >= end)
        return;
    char *name = format_text("%.*s", (int)(end - scope), scope);
    origin->module = module_number(tree, origin->module, name, "");
    free(name);
}

static void read_thunk(struct origin *origin, struct module_tree *tree, const char *text)
{
    free(origin->operator_name);
    origin->operator_name = value_of(text, "hlo_op=");
    if (!skip(&text, "name="))
        return;
    /* Of a name that was cut short, the last scope is not whole. */
    const char *end = strstr(text, ",hlo_op=");
    end = end ? end : strrchr(text, '#');
    end = end ? end : strrchr(text, '/');
    if (origin->module != NONE)
        origin->module = module_at(tree, origin->module)->root;
    for (const char *scope = text, *slash; end && scope < end; scope = slash + 1) {
        slash = memchr(scope, '/', (size_t)(end - scope));
        slash = slash ? slash : end;
        bool repeats_root =
            scope == text && origin->module != NONE && strncmp(scope, "jit(", 4) == 0;
        if (!repeats_root)
            enter_scope(origin, tree, scope, slash);
    }
}

static void read_module(struct origin *origin, struct module_tree *tree, const char *text)
{
    char *name = value_of(text, "hlo_module=");
    origin->module = name ? module_number(tree, NONE, name, "") : NONE;
    free(name);
}

bool read_xla_names(struct origin *origins, struct module_tree *tree, const struct trace *trace)
{
    bool has_any = false;
    for (uint32_t i = 0; i < trace->range_tree.count; i++) {
        const struct range_node *node = range_node_at(trace, i);
        const struct label *label = label_at(trace, trace->ranges[node->first_range].label);
        struct origin *origin = &origins[i];
        if (node->parent != NONE && origins[node->parent].is_xla) {
            *origin = origins[node->parent];
            origin->operator_name = origin->operator_name ? copy_text(origin->operator_name) : NULL;
        }
        const char *text = label->name;
        if (!(label->traits & LIBRARY_RANGE))
            continue;
        if (skip(&text, "XlaModule:#"))
            read_module(origin, tree, text);
        else if (skip(&text, "Thunk:#"))
            read_thunk(origin, tree, text);
        else
            continue;
        origin->phase = origin->phase == PHASE_UNKNOWN ? PHASE_OTHER : origin->phase;
        has_any = origin->is_xla = true;
    }
    return has_any;
}
