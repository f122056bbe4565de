/* PyTorch calls these at each operator, a few times a launch, so they only keep a pointer. Names
 * are read when there is a CUDA call to put them on. */
#include "preload/context/operators.h"

#include "preload/base/cache_line.h"
#include "preload/base/hash.h"
#include "preload/context/torch_library.h"
#include "preload/context/torch_modules.h"
#include "preload/context/user_scopes.h"
#include "preload/gpu/open_captures.h"
#include "preload/sites/interpreter.h"
#include "preload/sites/peek.h"
#include "preload/sites/site.h"
#include "preload/window/window.h"

#include <errno.h>
#include <pthread.h>

/* An operator's record lies in a caller's frame. One that does not may be ended by any thread. */
#define RECORD_REACH_BYTES (16 << 10)
/* Operators nest five or six deep, and twice that in a recomputation. */
#define MAX_OPERATOR_DEPTH 16
/* Autograd's nodes that a forward pass may make before its backward pass begins. */
#define FORWARD_NODES (1 << 17)

enum state {
    NOT_FOUND,
    WATCHING,
    RESTING, /* under `auto` sampling */
    PAUSED,  /* while the window is shut */
    OFF
};

READ_MOSTLY static _Atomic enum state state;
static uint64_t handle;
READ_MOSTLY _Atomic unsigned operators_wakings;
/* Held across whatever takes PyTorch's own lock, so that no child is forked with that taken. */
static pthread_mutex_t switching = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local struct {
    int depth;
    uint64_t sequence;        /* the first of autograd's numbers that has no module yet */
    unsigned wakings;         /* that it knows of */
    bool in_backward;         /* since the outermost began */
    struct stack_node *cause; /* the module whose forward caused the latest backward operator */
    struct open_operator {
        const struct torch_record *record;
        uint64_t seal;
        uint64_t key; /* 0 until it is needed */
        bool has_called;
    } open[MAX_OPERATOR_DEPTH];
} self;

static struct forward_node {
    _Atomic uint64_t key;
    struct stack_node *_Atomic module;
} forward_nodes[FORWARD_NODES];

static uint64_t forward_key(uint64_t thread, uint64_t sequence)
{
    return thread * HASH_FACTOR + sequence;
}

static void note_forward_nodes(uint64_t until, struct stack_node *module)
{
    uint64_t thread = torch.this_thread();
    if (until - self.sequence > FORWARD_NODES)
        self.sequence = until;
    for (; self.sequence < until; self.sequence++) {
        uint64_t key = forward_key(thread, self.sequence);
        struct forward_node *node = &forward_nodes[key % FORWARD_NODES];
        atomic_store_explicit(&node->module, module, memory_order_relaxed);
        atomic_store_explicit(&node->key, key, memory_order_release);
    }
}

static struct stack_node *module_now(void)
{
    if (self.in_backward)
        return self.cause;
    if (!site_enter())
        return NULL;
    int error_number = errno;
    uintptr_t thread_state = site_thread_state();
    struct stack_node *module = thread_state ? torch_module_now(thread_state) : NULL;
    errno = error_number;
    site_leave();
    return module;
}

SELDOM static void change_state(enum state from, enum state to)
{
    /* Once Python has ended, PyTorch's list of callbacks may have been destroyed. */
    if (!interpreter_is_running() || pthread_mutex_trylock(&switching) != 0)
        return;
    if (state == from) {
        (to == WATCHING ? torch.enable_callback : torch.disable_callback)(handle);
        operators_wakings += to == WATCHING;
        state = to;
    }
    pthread_mutex_unlock(&switching);
}

static uint64_t hash_name(uint64_t hash, const char *name)
{
    size_t length = strlen(name);
    if (length < sizeof hash)
        return hash_text(hash, name);
    for (size_t i = 0; i + sizeof hash < length; i += sizeof hash)
        hash = hash_word(hash, word_at(OWN, (uintptr_t)name + i));
    return hash_word(hash + length, word_at(OWN, (uintptr_t)name + length - sizeof hash));
}

/* The engine opens an operator around each node, and adds up gradients in that afterwards. A node
 * that stores a parameter's gradient has no number, and runs straight after the one that made it.
 */
static void note_backward(const struct torch_record *record)
{
    uint64_t thread = word_at(OWN, (uintptr_t)record + RECORD_FORWARD_THREAD);
    uint64_t sequence = word_at(OWN, (uintptr_t)record + RECORD_SEQUENCE),
             key = forward_key(thread, sequence);
    if (!thread)
        return;
    self.in_backward = true;
    if (sequence != UINT64_MAX)
        self.cause = forward_nodes[key % FORWARD_NODES].key == key
                         ? forward_nodes[key % FORWARD_NODES].module
                         : NULL;
}

/* While this stays the same, the record's name can be asked for. */
static uint64_t seal_of(const struct torch_record *record)
{
    return word_at(OWN, (uintptr_t)record + RECORD_NAME) ^
           (uint64_t)byte_at(OWN, (uintptr_t)record + RECORD_NAME_KIND) << 56;
}

static void *operator_began(void **result, const struct torch_record *record)
{
    *result = NULL;
    uintptr_t distance = (uintptr_t)record - (uintptr_t)__builtin_frame_address(0);
    if (distance > RECORD_REACH_BYTES || self.depth == MAX_OPERATOR_DEPTH || state == OFF)
        return result;
    if (!self.depth) {
        self.in_backward = false;
        /* Nodes that were made unwatched get no module, rather than this operator's. */
        if (self.wakings != operators_wakings)
            self.sequence = torch.next_sequence();
        self.wakings = operators_wakings;
        if (!window_is_open() && !captures_are_watched())
            change_state(WATCHING, PAUSED);
    } else if (self.depth == 1) {
        note_backward(record);
    }
    self.open[self.depth++] = (struct open_operator){.record = record, .seal = seal_of(record)};
    return result;
}

static void operator_ended(const struct torch_record *record, void *unused)
{
    (void)unused;
    int place = self.depth - 1; /* the last, unless fibers have taken turns */
    while (place >= 0 && self.open[place].record != record)
        place--;
    if (place < 0 || (self.depth = place))
        return;
    uint64_t sequence = torch.next_sequence();
    if (sequence != self.sequence)
        note_forward_nodes(sequence, module_now());
}

static void lock_for_fork(void)
{
    pthread_mutex_lock(&switching);
}

static void unlock_after_fork(void)
{
    pthread_mutex_unlock(&switching);
}

static void stop_in_child(void)
{
    state = OFF;
    unlock_after_fork();
}

SELDOM static void start(void)
{
    if (pthread_mutex_trylock(&switching) != 0)
        return;
    enum torch_search search = state == NOT_FOUND ? torch_find() : TORCH_ABSENT;
    if (search == TORCH_UNUSABLE)
        state = OFF;
    if (search == TORCH_FOUND) {
        handle = torch.add_callback(
            (struct torch_callback){operator_began, operator_ended, 1,
                                    .scopes = {[SCOPE_OPERATOR] = true, [SCOPE_BACKWARD] = true}});
        user_scopes_start();
        state = WATCHING;
    }
    pthread_mutex_unlock(&switching);
    if (search == TORCH_FOUND)
        pthread_atfork(lock_for_fork, unlock_after_fork, stop_in_child);
}

void operators_attend(bool may_be_first)
{
    enum state now = atomic_load_explicit(&state, memory_order_relaxed);
    if (now == NOT_FOUND && may_be_first && interpreter_is_running())
        start();
    else if (now == PAUSED)
        change_state(PAUSED, WATCHING);
}

/* A fiber that was switched away from leaves its operators open, on a stack that is not this one.
 * A greenlet's is this one, but has since been written over. */
static bool are_on_this_stack(void)
{
    for (const struct open_operator *each = self.open; each < self.open + self.depth; each++) {
        uintptr_t distance = (uintptr_t)each->record - (uintptr_t)__builtin_frame_address(0);
        if (distance >= MAX_OPERATOR_STACK_BYTES || seal_of(each->record) != each->seal)
            return false;
    }
    return true;
}

void operators_rest(void)
{
    change_state(WATCHING, RESTING);
}

void operators_wake(void)
{
    change_state(RESTING, WATCHING);
}

struct operator_state operators_take_call(void)
{
    enum state now = atomic_load_explicit(&state, memory_order_relaxed);
    struct operator_state taken = {.is_resting = now == RESTING, .is_watching = now == WATCHING};
    if (!taken.is_resting && !taken.is_watching)
        return taken;
    taken.flags = torch.grad_is_enabled() ? 0 : NO_GRAD;
    if (taken.is_resting || !self.depth || !are_on_this_stack())
        return taken;
    taken.in_backward = self.in_backward;
    taken.module = self.in_backward ? self.cause : NULL;
    for (struct open_operator *each = self.open; each < self.open + self.depth; each++)
        taken.key = each->key =
            each->key ? each->key : hash_name(taken.key + 1, torch.name_of(each->record));
    taken.flags |= self.open[self.depth - 1].has_called ? OPERATOR_AGAIN : 0;
    self.open[self.depth - 1].has_called = true;
    return taken;
}

void operators_credit(struct stack_node *module)
{
    uint64_t sequence = torch.next_sequence();
    if (sequence != self.sequence)
        note_forward_nodes(sequence, module);
}

struct stack_node *operators_node(void)
{
    struct stack_node *node = NULL;
    for (int i = 0; i < self.depth && (node || !i); i++)
        node = stack_tree_find(&(struct stack_node){
            .kind = NODE_OPERATOR, .parent = node, .name = torch.name_of(self.open[i].record)});
    return node;
}
