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

static _Thread_local struct budget budget;
static _Thread_local struct {
    uint64_t generation;
    int64_t due_ns;
    uint64_t count; /* in this generation; the workspace has the latest */
} witnessing;

struct search {
    uintptr_t wanted;
    char *name; /* MAX_FUNCTION_BYTES of it */
    int visits_left;
    uintptr_t slot; /* where it was found */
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
        search->slot = walk.value_slot;
        if (!depth)
            return true;
        end += strlen(end);
        *end++ = '.';
        if (find_below(search, walk.value, depth - 1, (size_t)(end - search->name)))
            return true;
    }
    return false;
}

static void add_witness(uintptr_t slot)
{
    workspace->witnesses[witnessing.count++ % MODULE_WITNESSES] =
        (struct witness){slot, word_at(ANOTHERS, slot)};
}

SELDOM static void check_witnesses(void)
{
    int64_t began_ns = now_ns();
    if (peek_begin()) {
        for (uint64_t i = 0; i < witnessing.count && i < MODULE_WITNESSES; i++) {
            if (word_at(ANOTHERS, workspace->witnesses[i].slot) != workspace->witnesses[i].value) {
                witnessing.generation++;
                witnessing.count = 0;
            }
        }
        peek_end();
    }
    witnessing.due_ns =
        began_ns + min_ns((now_ns() - began_ns) * RECHECK_ONE_PART_IN, WITNESSES_LATEST_NS);
}

uint64_t torch_modules_generation(int64_t time_ns)
{
    if (time_ns >= witnessing.due_ns && witnessing.count)
        check_witnesses();
    return witnessing.generation;
}

static bool may_learn(int64_t time_ns)
{
    return budget_allows(&budget, time_ns, NAMING_BURST_NS, UNWIND_ONE_PART_IN);
}

/* Its name is its path from the module that calls it, and empty if that does not hold it. */
SELDOM static struct stack_node *learn(uintptr_t module, uintptr_t caller,
                                       struct stack_node *parent)
{
    int64_t began_ns = now_ns();
    if (!may_learn(began_ns))
        return NULL;
    if (!peek_begin()) {
        lack_note(LACKS_READS, REFUSED_READS);
        budget_spend(&budget, began_ns, REFUSAL_COUNTS_AS_NS, UNWIND_ONE_PART_IN);
        return NULL;
    }
    struct search search = {module, workspace->function, MAX_MODULES_VISITED, 0};
    bool is_found = false;
    for (int depth = 0; caller && !is_found && depth < MAX_MODULE_HOPS; depth++)
        is_found = find_below(&search, caller, depth, 0);
    if (is_found) {
        add_witness(search.slot);
        add_witness(object_dict_slot(module));
    }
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
    return hash_word(hash_word(NODE_MODULE + witnessing.generation * HASH_FACTOR, module),
                     word_at(OWN, module + OBJECT_TYPE));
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
    if (known || (!module && module_call_code) || !may_learn(now_ns()))
        return (struct stack_node *)known;
    return torch_module_in_stack(python_read_stack(OWN, thread_state));
}
