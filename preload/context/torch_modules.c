#include "preload/context/torch_modules.h"

#include "preload/base/cache_line.h"
#include "preload/base/hash.h"
#include "preload/base/lacks.h"
#include "preload/sites/budget.h"
#include "preload/sites/memo.h"
#include "preload/sites/python_code.h"
#include "preload/sites/python_frames.h"
#include "preload/sites/python_layout.h"
#include "preload/sites/python_objects.h"
#include "preload/sites/workspace.h"

#define CHILDREN "_modules"

struct search {
    uintptr_t wanted;
    char *name; /* MAX_FUNCTION_BYTES of it */
    int visits_left;
};

/* A module is often not its caller's child, since lists and dictionaries of modules are never
 * called. This looks exactly `depth` levels further down, so that the shortest path is found first.
 */
/* NOLINTNEXTLINE(misc-no-recursion): to at most MAX_MODULE_HOPS */
static bool find_below(struct search *search, uintptr_t module, int depth, size_t length)
{
    struct dict_walk walk = dict_begin(object_attribute(module, CHILDREN));
    while (search->visits_left-- > 0 && dict_next(&walk)) {
        char *end = search->name + length;
        if ((!depth && walk.value != search->wanted) || length + 2 >= MAX_FUNCTION_BYTES ||
            !python_read_text(ANOTHERS, walk.key, end, MAX_FUNCTION_BYTES - length - 1))
            continue;
        if (!depth)
            return true;
        end += strlen(end);
        *end++ = '.';
        if (find_below(search, walk.value, depth - 1, (size_t)(end - search->name)))
            return true;
    }
    return false;
}

/* Its name is its path from the module that calls it, and empty if that does not hold it. */
SELDOM static struct stack_node *learn(uintptr_t module, uintptr_t caller,
                                       struct stack_node *parent)
{
    static _Thread_local struct budget budget;
    int64_t began_ns = now_ns();
    if (!budget_allows(&budget, began_ns, NAMING_BURST_NS, UNWIND_ONE_PART_IN))
        return NULL;
    if (!peek_begin()) {
        lack_note(LACKS_READS, REFUSED_READS);
        return NULL;
    }
    struct search search = {module, workspace->function, MAX_MODULES_VISITED};
    bool is_found = false;
    for (int depth = 0; caller && !is_found && depth < MAX_MODULE_HOPS; depth++)
        is_found = find_below(&search, caller, depth, 0);
    object_class_name(module, workspace->path, MAX_FUNCTION_BYTES);
    peek_end();
    budget_spend(&budget, began_ns, now_ns() - began_ns, UNWIND_ONE_PART_IN);
    return stack_tree_find(&(struct stack_node){.kind = NODE_MODULE,
                                                .parent = parent,
                                                .name = is_found ? search.name : "",
                                                .class_name = workspace->path});
}

/* With its class, since a module that is made for each step leaves its address to another. */
static uint64_t key_of(uintptr_t module)
{
    return hash_word(hash_word(NODE_MODULE, module), word_at(OWN, module + OBJECT_TYPE));
}

struct stack_node *torch_module_in_stack(int depth)
{
    struct stack_node *node = NULL;
    uintptr_t caller = 0;
    while (depth--) {
        uintptr_t module = workspace->lines[depth].module;
        if (!module || module == caller)
            continue;
        uint64_t key = hash_word(key_of(module), (uintptr_t)node + 1);
        struct stack_node *known = (struct stack_node *)memo_get(key);
        node = known ? known : learn(module, caller, node);
        if (!node)
            return NULL;
        memo_put(key, (uintptr_t)node);
        memo_put(key_of(module), (uintptr_t)node);
        caller = module;
    }
    return node;
}

struct stack_node *torch_module_now(uintptr_t thread_state)
{
    uintptr_t module = python_own_module(thread_state);
    uintptr_t known = module ? memo_get(key_of(module)) : 0;
    if (known || (!module && module_call_code))
        return (struct stack_node *)known;
    return torch_module_in_stack(python_read_stack(OWN, thread_state));
}
