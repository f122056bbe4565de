#include "preload/context/call_context.h"

#include "preload/base/hash.h"
#include "preload/base/lacks.h"
#include "preload/base/settings.h"
#include "preload/buffer/call.h"
#include "preload/context/habits.h"
#include "preload/context/torch_modules.h"
#include "preload/sites/borrowing.h"
#include "preload/sites/interpreter.h"
#include "preload/sites/memo.h"
#include "preload/sites/native_stack.h"
#include "preload/sites/python_frames.h"
#include "preload/sites/workspace.h"

/* In the memo, where 0 means not known. */
#define NO_CONTEXT 1

/* The stack of the thread that this one works for, if it is still at the line that was borrowed. */
static struct stack_node *lenders_stack(const struct site *borrowed, bool *is_settled)
{
    if (!peek_begin())
        return NULL;
    int depth = python_read_stack(ANOTHERS, borrowing_lender());
    peek_end();
    *is_settled = python_users_line(depth) == borrowed;
    return *is_settled ? python_stack_node(NULL, depth) : NULL;
}

/* The native frames between Python and the driver follow from the operator and what it launches.
 * So they are unwound once for all the modules that share those, and never looked at again. */
static struct stack_node *library_stack(uint64_t key, bool *is_settled)
{
    struct stack_node *node = (struct stack_node *)memo_get(key);
    if (!node && (node = native_stack_now()))
        memo_put(key, (uintptr_t)node);
    *is_settled &= node != NULL;
    return node;
}

static uint64_t call_key(const struct call_request *request)
{
    return hash_word(hash_word(hash_word(1, (uintptr_t)request->kernel), (uintptr_t)request->api),
                     (uintptr_t)request->direction);
}

SELDOM static uintptr_t learn(const struct call_request *request, uintptr_t thread_state,
                              struct operator_state operators, uint64_t key)
{
    struct stack_node wanted = {.kind = NODE_CONTEXT, .flags = operators.flags};
    struct stack_node **parts = wanted.parts;
    bool is_settled = true;
    operators_attend(true); /* a window may have opened after every kernel's first launch */
    if (request->tags & TAG_BORROWED)
        parts[PART_PYTHON] = lenders_stack(request->site, &is_settled);
    int depth = thread_state ? python_read_stack(OWN, thread_state) : 0;
    uintptr_t innermost = depth ? (uintptr_t)workspace->lines->site : 0;
    parts[PART_PYTHON] = python_stack_node(parts[PART_PYTHON], depth);
    parts[PART_MODULE] = operators.in_backward ? operators.module : torch_module_in_stack(depth);
    parts[PART_OPERATOR] = operators.key ? operators_node() : NULL;
    parts[PART_NATIVE] = library_stack(
        hash_word(hash_word(call_key(request), operators.key), innermost), &is_settled);
    struct stack_node *context = stack_tree_find(&wanted);
    if (is_settled || !context || ++workspace->unsettled_contexts % CONTEXT_TRIES == 0)
        memo_put(key, context ? (uintptr_t)context : NO_CONTEXT);
    return (uintptr_t)context;
}

static struct stack_node *seen_context(const struct call_request *request, uintptr_t thread_state,
                                       struct operator_state operators, uint64_t place)
{
    uint64_t key = hash_word(hash_word(hash_word(place, call_key(request)), operators.key),
                             (uintptr_t)operators.module | operators.flags);
    uintptr_t known = memo_get(key);
    known = known ? known : learn(request, thread_state, operators, key);
    return known == NO_CONTEXT ? NULL : (struct stack_node *)known;
}

static struct stack_node *python_context(const struct call_request *request, int64_t time_ns)
{
    operators_attend(request->kind == KIND_SETUP || (request->tags & TAG_FIRST));
    uintptr_t thread_state = site_thread_state();
    struct operator_state operators = operators_take_call();
    uint64_t place =
        hash_word(torch_modules_generation(time_ns) * HASH_FACTOR + 1, (uintptr_t)request->site);
    place = request->tags & TAG_BORROWED ? hash_word(place, borrowing_stack_key()) : place;
    place = thread_state ? python_stack_key(thread_state, place) : place;
    /* How often a program polls is a matter of timing, and no habit. */
    if (!settings.sample_auto || !(operators.is_watching || operators.is_resting) ||
        (request->tags & TAG_POLL))
        return seen_context(request, thread_state, operators, place);

    struct habit habit = habit_of(place, call_key(request), &operators);
    struct stack_node *context = habit.is_seen ? NULL : habit_recall(habit);
    operators.key = habit.is_seen ? operators.key : 0;
    context = context ? context : seen_context(request, thread_state, operators, place);
    if (context)
        habit_note(habit, context);
    if (context && operators.is_resting)
        operators_credit(context->parts[PART_MODULE]);
    return context;
}

static struct stack_node *native_context(void)
{
    if (site_is_of_python())
        lack_note(LACKS_PYTHON, UNREAD_PYTHON);
    struct stack_node *stack = native_call_stack();
    uint64_t key = hash_word(NODE_CONTEXT, (uintptr_t)stack);
    struct stack_node *context = stack ? (struct stack_node *)memo_get(key) : NULL;
    if (context || !stack)
        return context;
    context =
        stack_tree_find(&(struct stack_node){.kind = NODE_CONTEXT, .parts[PART_NATIVE] = stack});
    if (context)
        memo_put(key, (uintptr_t)context);
    return context;
}

/* Kept out of the hook's one flat piece. */
__attribute__((noinline)) static void add_context(struct call_request *request, int64_t time_ns)
{
    if (!site_enter())
        return;
    bool is_python = interpreter.is_readable && (!request->site || request->site->path);
    request->call_context = is_python ? python_context(request, time_ns) : native_context();
    site_leave();
}

void call_locate(struct call_request *request, int64_t time_ns)
{
    site_label(request, time_ns);
    if (settings.context)
        add_context(request, time_ns);
}
