#include "preload/sites/native_stack.h"

#include "preload/base/cache_line.h"
#include "preload/base/hash.h"
#include "preload/sites/budget.h"
#include "preload/sites/interpreter.h"
#include "preload/sites/memo.h"
#include "preload/sites/modules.h"
#include "preload/sites/unwinder.h"
#include "preload/sites/workspace.h"

/* What the memo holds for a stack's inner frames: a pointer, and in its low bits what it is. */
enum answer {
    ANSWER_SITE,
    ANSWER_NEXT_SLOT,
    ANSWER_NONE,
    ANSWER_INTERPRETER,
    ANSWER_MASK = 7
};

enum purpose {
    FOR_CALL,
    FOR_CLOCK,
    FOR_STACK,
    PURPOSE_COUNT
};

struct unwinding {
    enum purpose purpose;
    uintptr_t base;        /* frames below this are gone when the stack is next met */
    uintptr_t frame_start; /* the lowest address of the frame before */
    int count;
    const struct module *reader; /* for a clock: the first module past ours and the language's */
    const struct module *interpreter;
};

static _Thread_local struct budget budgets[PURPOSE_COUNT];

/* Where the return address into this frame lies, or NULL if it is not where it usually is. */
static const uintptr_t *find_slot(struct unwinding *unwinding, struct _Unwind_Context *context)
{
    uintptr_t frame_start = _Unwind_GetCFA(context);
#if defined(__x86_64__)
    uintptr_t slot = frame_start - sizeof slot;
    uintptr_t slots_end = frame_start;
    uintptr_t address_bits = UINTPTR_MAX;
#else
    /* It can be anywhere in a frame, and code may keep no frame pointer to show where. No function
     * of libgcc tells, but its context begins with the place where each register is saved. */
    enum {
        LINK_REGISTER = 30
    };
    uintptr_t slot = ((const uintptr_t *)context)[LINK_REGISTER];
    uintptr_t slots_end = frame_start + 2 * sizeof slot; /* libffi's is in its caller's frame */
    uintptr_t address_bits = (UINT64_C(1) << 48) - 1;    /* the rest may be a signature */
#endif
    bool is_inside = unwinding->frame_start && slot >= unwinding->frame_start && slot < slots_end;
    unwinding->frame_start = frame_start;
    return is_inside && !((word_at(OWN, slot) ^ _Unwind_GetIP(context)) & address_bits)
               ? (const uintptr_t *)slot
               : NULL;
}

static int times_seen(uintptr_t address, int count)
{
    int times = 0;
    for (int i = 0; i < count; i++)
        times += workspace->returns[i].address == address;
    return times;
}

static bool is_users_reader(const struct module *module)
{
    return module && module->owner == MODULE_USERS && !module->has_interpreter;
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *data)
{
    struct unwinding *unwinding = data;
    uintptr_t address = _Unwind_GetIP(context);
    if (!address)
        return _URC_END_OF_STACK;
    const uintptr_t *slot = find_slot(unwinding, context);
    if (unwinding->frame_start <= unwinding->base && !unwinding->count)
        return _URC_NO_REASON;
    if (!slot)
        return _URC_END_OF_STACK;
    workspace->returns[unwinding->count++] = (struct return_slot){slot, address};

    const struct module *module = module_at(address - 1);
    if (module && module->has_interpreter)
        unwinding->interpreter = module;
    if (module && unwinding->purpose == FOR_CLOCK && !unwinding->reader &&
        module->owner > MODULE_LANGUAGE) {
        unwinding->reader = module;
        if (!is_users_reader(module))
            return _URC_END_OF_STACK;
    }
    bool goes_on = module && unwinding->count < MAX_NATIVE_FRAMES &&
                   !(unwinding->purpose == FOR_STACK && module->has_interpreter) &&
                   (module->owner != MODULE_USERS ||
                    times_seen(address, unwinding->count) < RECURSION_REPEATS);
    return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Which frames are cudart's, a stub's or a header's only the report can tell, so all are kept. */
static uint8_t keep_frames(int count, enum module_owner owner, uint8_t most)
{
    uint8_t kept = 0;
    for (int i = 0; i < count && kept < most; i++) {
        uintptr_t address = workspace->returns[i].address;
        struct module *module = module_at(address - 1);
        if (module && module->owner == owner && !times_seen(address, i))
            workspace->frames[kept++] = (struct native_frame){module, address - 1 - module->bias};
    }
    return kept;
}

static struct stack_node *whole_stack(int count)
{
    struct stack_node *node = NULL;
    while (count--) {
        uintptr_t address = workspace->returns[count].address - 1;
        struct module *module = module_at(address);
        if (!module || module->owner == MODULE_OURS || (module->has_interpreter && !node))
            continue;
        node = stack_tree_find(&(struct stack_node){
            .kind = NODE_NATIVE, .parent = node, .native = {module, address - module->bias}});
        if (!node)
            break;
    }
    return node;
}

static uintptr_t answer_for(const struct unwinding *unwinding)
{
    if (unwinding->purpose == FOR_STACK) {
        struct stack_node *node = whole_stack(unwinding->count);
        return node ? (uintptr_t)node : ANSWER_NONE;
    }
    if (unwinding->purpose == FOR_CLOCK && !is_users_reader(unwinding->reader))
        return unwinding->reader && unwinding->reader->has_interpreter ? ANSWER_INTERPRETER
                                                                       : ANSWER_NONE;
    struct site wanted = {.frames = workspace->frames,
                          .reads_clock = unwinding->purpose == FOR_CLOCK};
    wanted.frame_count = keep_frames(unwinding->count, MODULE_USERS, MAX_KEPT_FRAMES);
    wanted.in_library = !wanted.frame_count;
    for (int owner = MODULE_LIBRARY; !wanted.frame_count && owner >= MODULE_CUDA; owner--)
        wanted.frame_count = keep_frames(unwinding->count, (enum module_owner)owner, 1);
    struct site *site = wanted.frame_count ? site_table_find(&wanted) : NULL;
    return site ? (uintptr_t)site : ANSWER_NONE;
}

/* The stack's own address is in it, so a slot that the memo gives is on this very stack. */
static uint64_t first_key(uintptr_t base, enum purpose purpose)
{
    return hash_word(hash_word(0, base | purpose), modules_generation);
}

SELDOM static uintptr_t learn(uintptr_t base, enum purpose purpose, bool remembers)
{
    int64_t began_ns = now_ns();
    if (!budget_allows(&budgets[purpose], began_ns, UNWIND_BURST_NS, UNWIND_ONE_PART_IN))
        return ANSWER_NONE;
    uint64_t key = first_key(base, purpose);
    struct unwinding unwinding = {.purpose = purpose, .base = base};
    unwinder_walk(note_frame, &unwinding);
    if (unwinding.interpreter && purpose == FOR_CALL)
        interpreter_adopt_at((const void *)unwinding.interpreter->start);
    uintptr_t answer = answer_for(&unwinding);
    for (int i = 0; remembers && i < unwinding.count; i++) {
        memo_put(key, (uintptr_t)workspace->returns[i].slot | ANSWER_NEXT_SLOT);
        key = hash_word(key, *workspace->returns[i].slot);
    }
    if (remembers)
        memo_put(key, answer);
    budget_spend(&budgets[purpose], began_ns, now_ns() - began_ns, UNWIND_ONE_PART_IN);
    return answer;
}

/* A slot is read only once every frame inside it has matched, which shows that its frame is live.
 */
static uintptr_t recall(uintptr_t base, uint64_t key, struct shortcut *path)
{
    uint64_t first = key;
    uintptr_t answer = memo_get(key);
    uint32_t count = 0;
    for (; (answer & ANSWER_MASK) == ANSWER_NEXT_SLOT; count++) {
        uintptr_t slot = answer - ANSWER_NEXT_SLOT, address = word_at(OWN, slot);
        if (path && count < SHORTCUT_FRAMES && slot - base <= UINT32_MAX) {
            path->offsets[count] = (uint32_t)(slot - base);
            path->addresses[count] = address;
        } else if (path) {
            path->answer = 0;
            path = NULL;
        }
        key = hash_word(key, address);
        answer = memo_get(key);
    }
    if (path) {
        path->first_key = first;
        path->answer = answer;
        path->count = count;
    }
    return answer;
}

/* From the inside out, for the same reason. */
static bool still_leads(const struct shortcut *path, uintptr_t base, uint64_t key)
{
    if (path->first_key != key || !path->answer)
        return false;
    for (uint32_t i = 0; i < path->count; i++) {
        if (word_at(OWN, base + path->offsets[i]) != path->addresses[i])
            return false;
    }
    return true;
}

__attribute__((noinline)) static uintptr_t look_up(enum purpose purpose, struct shortcut *path)
{
    uintptr_t base = (uintptr_t)__builtin_frame_address(0);
    uint64_t key = first_key(base, purpose);
    if (path && still_leads(path, base, key))
        return path->answer;
    uintptr_t answer = recall(base, key, path);
    return answer ? answer : learn(base, purpose, true);
}

static struct site *site_in(uintptr_t answer)
{
    return (struct site *)(answer & ~(uintptr_t)ANSWER_MASK);
}

struct site *native_call_site(uintptr_t hint)
{
    size_t place = hint * HASH_FACTOR >> (64 - SHORTCUT_BITS);
    return site_in(look_up(FOR_CALL, &workspace->shortcuts[place]));
}

struct stack_node *native_call_stack(void)
{
    return (struct stack_node *)(look_up(FOR_STACK, NULL) & ~(uintptr_t)ANSWER_MASK);
}

__attribute__((noinline)) struct stack_node *native_stack_now(void)
{
    return (struct stack_node *)(learn((uintptr_t)__builtin_frame_address(0), FOR_STACK, false) &
                                 ~(uintptr_t)ANSWER_MASK);
}

enum clock_reader native_clock_site(struct site **site)
{
    uintptr_t answer = look_up(FOR_CLOCK, NULL);
    *site = site_in(answer);
    return *site ? READER_USER : answer == ANSWER_INTERPRETER ? READER_INTERPRETER : READER_LIBRARY;
}
