#include "preload/sites/python_frames.h"

#include "format/python_files.h"
#include "preload/base/cache_line.h"
#include "preload/base/hash.h"
#include "preload/sites/interpreter.h"
#include "preload/sites/memo.h"
#include "preload/sites/python_code.h"
#include "preload/sites/workspace.h"

/* Makes a copy for each `whose`. */
#define SPECIALIZED __attribute__((always_inline)) static inline

/* In the memo, where 0 means not known. */
#define NO_SITE 1
/* From 3.14 a frame keeps flags in its code pointer. */
#define POINTER_FLAGS ((uintptr_t)3)

struct frame {
    uintptr_t address, code;
    uint64_t code_key;
    unsigned class;
};

/* For a word that the caller throws away if it may have been freed.
 * See docs/internals/safety.md. */
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
unproven_word_at(uintptr_t address)
{
    return *(const uintptr_t *)address;
}

SPECIALIZED uintptr_t innermost_frame(enum whose whose, uintptr_t thread_state)
{
    const struct python_layout *layout = &interpreter.layout;
    uintptr_t field = thread_state + layout->thread_frame;
    uintptr_t frame = whose == OWN ? unproven_word_at(field) : word_at(whose, field);
    /* Finalization frees a daemon thread's state, though not its frames, so what was just read
     * holds only if that has still not begun. */
    atomic_thread_fence(memory_order_acquire);
    if (whose == OWN && !interpreter.is_initialized())
        return 0;
    bool is_c_frame = layout->minor == 11 || layout->minor == 12;
    return frame && is_c_frame ? word_at(whose, frame + layout->c_frame_frame) : frame;
}

SPECIALIZED uintptr_t outer_frame(enum whose whose, uintptr_t frame)
{
    return word_at(whose, frame + interpreter.layout.frame_previous);
}

SPECIALIZED bool is_shim(enum whose whose, const struct python_layout *layout, uintptr_t frame)
{
    return layout->minor >= 12 && byte_at(whose, frame + layout->frame_owner) >= FIRST_SHIM_OWNER;
}

SPECIALIZED uintptr_t code_of(enum whose whose, const struct python_layout *layout, uintptr_t frame)
{
    return word_at(whose, frame + layout->frame_code) & ~POINTER_FLAGS;
}

SPECIALIZED uint64_t key_of(enum whose whose, const struct python_layout *layout, uintptr_t code)
{
    uint64_t serial = (uint32_t)int_at(whose, code + layout->code_serial);
    return hash_word(code ^ serial << 32, word_at(whose, code + layout->code_file) * HASH_FACTOR);
}

SELDOM static unsigned learn_class(enum whose whose, uintptr_t code, uint64_t key)
{
    if (!code_read_names(whose, code))
        return CODE_UNREADABLE;
    unsigned class =
        python_classify(workspace->path, workspace->function, interpreter.runs_command);
    memo_put(key, class);
    return class;
}

SPECIALIZED unsigned class_of(enum whose whose, uintptr_t code, uint64_t key)
{
    unsigned class = (unsigned)memo_get(key);
    return class ? class : learn_class(whose, code, key);
}

/* Freed code leaves its address, and often those of its parts, to the next that is compiled. From
 * 3.12 a serial number tells them apart. Before, only their contents do; an installed module's
 * are not worth reading, since its functions keep its file name from being freed. */
SPECIALIZED struct frame read_frame(enum whose whose, uintptr_t address)
{
    const struct python_layout *layout = &interpreter.layout;
    struct frame frame = {.address = address, .class = CODE_UNREADABLE};
    if (is_shim(whose, layout, address))
        return frame;
    frame.code = code_of(whose, layout, address);
    frame.code_key = key_of(whose, layout, frame.code);
    frame.class = class_of(whose, frame.code, frame.code_key);
    unsigned owner = frame.class & CODE_OWNER;
    if (layout->minor < 12 && (owner == CODE_USERS || owner == CODE_GENERATED)) {
        frame.code_key = code_fingerprint(whose, frame.code, frame.code_key);
        frame.class = class_of(whose, frame.code, frame.code_key);
    }
    return frame;
}

/* In bytes; negative while the frame is still being set up, when Python does not show it either. */
SPECIALIZED intptr_t instruction_offset(enum whose whose, const struct frame *frame)
{
    const struct python_layout *layout = &interpreter.layout;
    uintptr_t field = frame->address + layout->frame_instruction;
    if (layout->minor < 11)
        return (intptr_t)int_at(whose, field) * (layout->minor == 10 ? 2 : 1);
    intptr_t offset = (intptr_t)(word_at(whose, field) - frame->code - layout->code_size);
    bool has_begun =
        offset >= 2 * (intptr_t)int_at(whose, frame->code + layout->code_first_traced) ||
        byte_at(whose, frame->address + layout->frame_owner) == OWNED_BY_GENERATOR;
    return has_begun ? offset : -1;
}

SELDOM static uintptr_t learn_site(enum whose whose, struct frame frame, uintptr_t offset,
                                   uint64_t key)
{
    /* Past the code's end: its thread has moved on since we read which code it ran. */
    if (!code_read_names(whose, frame.code) ||
        (interpreter.layout.minor >= 11 && offset >= 2 * word_at(whose, frame.code + OBJECT_SIZE)))
        return NO_SITE;
    struct site *site = site_table_find(&(struct site){
        .path = workspace->path,
        .function = workspace->function,
        .line = code_line(whose, frame.code, offset),
        .in_library = (frame.class & CODE_OWNER) != CODE_USERS,
    });
    uintptr_t known = site ? (uintptr_t)site : NO_SITE;
    memo_put(key, known);
    return known;
}

SPECIALIZED struct site *site_of(enum whose whose, const struct frame *frame)
{
    intptr_t offset = instruction_offset(whose, frame);
    if (offset < 0)
        return NULL;
    uint64_t key = hash_word(frame->code_key, (uint64_t)offset);
    uintptr_t known = memo_get(key);
    known = known ? known : learn_site(whose, *frame, (uintptr_t)offset, key);
    return known == NO_SITE ? NULL : (struct site *)known;
}

SPECIALIZED struct python_place place_from(enum whose whose, uintptr_t address)
{
    struct python_place place = {0};
    struct frame best = {.class = CODE_UNREADABLE};
    unsigned class = 0;
    for (int depth = 0; address && depth < MAX_PYTHON_FRAMES; depth++) {
        struct frame frame = read_frame(whose, address);
        address = outer_frame(whose, address);
        if (frame.class == CODE_UNREADABLE)
            continue;
        if (whose == ANOTHERS && !class)
            place.in_backward = frame.class & CODE_RUNS_BACKWARD;
        class = frame.class;
        if ((class & CODE_OWNER) == CODE_USERS) {
            place.site = site_of(whose, &frame);
            place.is_users = place.site;
            if (place.is_users)
                return place;
        } else if ((class & CODE_OWNER) > (best.class & CODE_OWNER)) {
            best = frame;
        }
    }
    place.in_own_thread = class & CODE_STARTS_THREADS;
    place.site = best.address ? site_of(whose, &best) : NULL;
    return place;
}

/* Most frames are of installed code that has been met before. This loop is all that they cost, and
 * is kept apart so that everything in it stays in registers. */
__attribute__((noinline)) static uintptr_t skip_installed(uintptr_t frame)
{
    const struct python_layout layout = interpreter.layout;
    for (; frame; frame = word_at(OWN, frame + layout.frame_previous)) {
        if (is_shim(OWN, &layout, frame))
            continue;
        uintptr_t owner = memo_get(key_of(OWN, &layout, code_of(OWN, &layout, frame))) & CODE_OWNER;
        if (owner < CODE_STANDARD || owner > CODE_PACKAGE)
            break;
    }
    return frame;
}

__attribute__((noinline)) static struct python_place any_place(uintptr_t innermost)
{
    return place_from(OWN, innermost);
}

struct python_place python_own_place(uintptr_t thread_state)
{
    uintptr_t innermost = innermost_frame(OWN, thread_state);
    for (uintptr_t next = innermost; (next = skip_installed(next)); next = outer_frame(OWN, next)) {
        struct frame frame = read_frame(OWN, next);
        struct site *site = (frame.class & CODE_OWNER) == CODE_USERS ? site_of(OWN, &frame) : NULL;
        if (site)
            return (struct python_place){.site = site, .is_users = true};
    }
    return innermost ? any_place(innermost) : (struct python_place){0};
}

SELDOM struct python_place python_anothers_place(uintptr_t thread_state)
{
    return place_from(ANOTHERS, innermost_frame(ANOTHERS, thread_state));
}

SELDOM uint64_t python_anothers_stack_key(uintptr_t thread_state)
{
    const struct python_layout *layout = &interpreter.layout;
    uintptr_t frame = innermost_frame(ANOTHERS, thread_state);
    uint64_t hash = 1;
    for (int depth = 0; frame && depth < MAX_STACK_LINES; depth++) {
        if (!is_shim(ANOTHERS, layout, frame))
            hash = hash_word(hash_word(hash, code_of(ANOTHERS, layout, frame)),
                             (uint32_t)int_at(ANOTHERS, frame + layout->frame_instruction));
        frame = outer_frame(ANOTHERS, frame);
    }
    return hash;
}

/* Its template ends with `_t1 = _timer()` and `return _t1 - _t0`. */
SELDOM static struct site *timeit_site(const struct frame *frame, struct site *own,
                                       enum timeit_read *timeit)
{
    *timeit = own->line == code_last_line(OWN, frame->code) - 1 ? TIMEIT_STOP : TIMEIT_START;
    struct python_place caller = any_place(outer_frame(OWN, frame->address));
    return caller.is_users ? caller.site : own;
}

struct site *python_clock_site(uintptr_t thread_state, enum timeit_read *timeit)
{
    uintptr_t address = innermost_frame(OWN, thread_state);
    if (!address)
        return NULL;
    struct frame frame = read_frame(OWN, address);
    struct site *site = (frame.class & CODE_OWNER) == CODE_USERS ? site_of(OWN, &frame) : NULL;
    return site && (frame.class & CODE_IS_TIMEIT) ? timeit_site(&frame, site, timeit) : site;
}

READ_MOSTLY _Atomic uintptr_t module_call_code;

static inline uintptr_t first_argument(const struct python_layout *layout, uintptr_t frame)
{
    return word_at(OWN, frame + layout->frame_locals) & ~POINTER_FLAGS;
}

/* A line is one site, though a lambda or a comprehension in it has a frame of its own. */
static const char *function_of(enum whose whose, const struct frame *frame, const struct site *site)
{
    uint64_t key = hash_word(frame->code_key, (uintptr_t)site);
    const char *name = (const char *)memo_get(key);
    if (name)
        return name;
    bool differs =
        code_read_names(whose, frame->code) && strcmp(workspace->function, site->function) != 0;
    const struct stack_node *kept =
        differs
            ? stack_tree_find(&(struct stack_node){.kind = NODE_NAME, .name = workspace->function})
            : NULL;
    name = kept ? kept->name : site->function;
    memo_put(key, (uintptr_t)name);
    return name;
}

SPECIALIZED int read_stack(enum whose whose, uintptr_t address)
{
    int depth = 0;
    for (int seen = 0; address && depth < MAX_STACK_LINES && seen < MAX_PYTHON_FRAMES; seen++) {
        struct frame frame = read_frame(whose, address);
        struct stack_line line = {.site = frame.class == CODE_UNREADABLE ? NULL
                                                                         : site_of(whose, &frame),
                                  .class = frame.class};
        line.function = line.site ? function_of(whose, &frame, line.site) : NULL;
        if (whose == OWN && line.site && (frame.class & CODE_CALLS_MODULE)) {
            line.module = first_argument(&interpreter.layout, address);
            if (module_call_code != frame.code)
                module_call_code = frame.code;
        }
        if (line.site)
            workspace->lines[depth++] = line;
        address = outer_frame(whose, address);
    }
    return depth;
}

__attribute__((noinline)) int python_read_stack(enum whose whose, uintptr_t thread_state)
{
    return whose == OWN ? read_stack(OWN, innermost_frame(OWN, thread_state))
                        : read_stack(ANOTHERS, innermost_frame(ANOTHERS, thread_state));
}

struct stack_node *python_stack_node(struct stack_node *outer, int depth)
{
    while (depth--) {
        const struct stack_line *line = &workspace->lines[depth];
        outer = stack_tree_find(&(struct stack_node){.kind = NODE_LINE,
                                                     .parent = outer,
                                                     .line = line->site,
                                                     .function = line->function,
                                                     .flags = line->class & CODE_OWNER});
        if (!outer)
            break;
    }
    return outer;
}

struct site *python_users_line(int depth)
{
    for (int i = 0; i < depth; i++) {
        if ((workspace->lines[i].class & CODE_OWNER) == CODE_USERS)
            return workspace->lines[i].site;
    }
    return NULL;
}

/* It reads only the frames, which are in the cache, and not their code. */
uint64_t python_stack_key(uintptr_t thread_state, uint64_t hash)
{
    const struct python_layout layout = interpreter.layout;
    uintptr_t module_call = atomic_load_explicit(&module_call_code, memory_order_relaxed);
    for (uintptr_t frame = innermost_frame(OWN, thread_state); frame;
         frame = word_at(OWN, frame + layout.frame_previous)) {
        if (is_shim(OWN, &layout, frame))
            continue;
        uintptr_t code = code_of(OWN, &layout, frame), field = frame + layout.frame_instruction;
        hash = hash_word(hash, layout.minor >= 11 ? word_at(OWN, field)
                                                  : code ^ (uint64_t)int_at(OWN, field) << 48);
        uintptr_t module = code == module_call ? first_argument(&layout, frame) : 0;
        if (module)
            hash = hash_word(hash, module ^ word_at(OWN, module + OBJECT_TYPE) << 16);
    }
    return hash;
}

uintptr_t python_own_module(uintptr_t thread_state)
{
    const struct python_layout *layout = &interpreter.layout;
    uintptr_t module_call = atomic_load_explicit(&module_call_code, memory_order_relaxed);
    for (uintptr_t frame = innermost_frame(OWN, thread_state); frame;
         frame = outer_frame(OWN, frame)) {
        if (!is_shim(OWN, layout, frame) && code_of(OWN, layout, frame) == module_call)
            return first_argument(layout, frame);
    }
    return 0;
}
