#include "preload/ranges/ranges.h"

#include "preload/base/interposing.h"
#include "preload/base/tuning.h"
#include "preload/buffer/call_buffer.h"
#include "preload/ranges/range.h"
#include "preload/sites/site.h"
#include "preload/window/plan.h"
#include "preload/window/window.h"

#include <errno.h>
#include <pthread.h>

#define NVTX_ERROR (-1)
/* An id's lower half numbers its item. Ranges that were dropped have one past the last. */
#define NO_ITEM UINT32_MAX

struct stack {
    struct range *top;
    int depth;
};

static _Thread_local struct stack *stacks; /* one for each domain */
static pthread_key_t stacks_key;
static bool has_stacks_key;
static atomic_uint started_and_open;
static _Atomic uint64_t dropped;

static void find_site(struct range *range, int64_t time_ns)
{
    struct call_request request = {.kind = KIND_RANGE};
    site_label(&request, time_ns);
    range->site = request.site;
    range->tags = request.tags;
}

static bool is_to_hold_window(struct text name)
{
    if (plan.trigger.kind != TRIGGER_RANGE)
        return false;
    char text[TEXT_BYTES];
    text_copy(text, name);
    return window_wants_range(text);
}

/* NULL if it gets no row. */
static struct range *open_range(const char *api, const struct known_text *domain, struct text name,
                                bool within_limit)
{
    bool holds_window = is_to_hold_window(name);
    if (notes_phase == NOTES_OVER || !(holds_window || window_is_open()))
        return NULL;
    struct range *range = within_limit ? note_take(NOTE_RANGE_OPENED) : NULL;
    if (!range) {
        dropped++;
        return NULL;
    }
    int saved_errno = errno;
    bool was_inside_hook = inside_hook;
    inside_hook = true;
    int64_t entered_ns = now_ns();
    call_buffer_catch_up();
    range->api = api;
    range->domain = domain;
    range->thread_exited = false;
    range->ticket = 0;
    range->holds_window = holds_window;
    text_copy(range->name, name);
    find_site(range, entered_ns);
    note_stamp(&range->opened, NOTE_RANGE_OPENED, now_ns());
    range->self_ns = range->opened.time_ns - entered_ns;
    if (notes_phase == NOTES_EARLY)
        range->ticket = note_hold(&range->opened);
    /* A trace that has started just now may have missed it. */
    if (notes_phase == NOTES_LIVE &&
        (!range->ticket || note_reclaim(&range->opened, range->ticket)))
        note_post(&range->opened);
    if (holds_window)
        window_hold();
    inside_hook = was_inside_hook;
    errno = saved_errno;
    return range;
}

static void end_range(struct range *range)
{
    if (range->holds_window)
        window_let_go();
    if (note_reclaim(&range->opened, range->ticket)) {
        note_give_back(&range->opened);
    } else if (notes_phase == NOTES_LIVE) {
        call_buffer_catch_up();
        note_stamp(&range->closed, NOTE_RANGE_CLOSED, now_ns());
        note_post(&range->closed);
    }
}

static void close_top(struct stack *stack)
{
    struct range *range = stack->top;
    stack->top = range->pushed_on;
    end_range(range);
}

/* Left open, they would be lent to every other thread from now on. */
static void close_at_thread_exit(void *unused)
{
    (void)unused;
    for (struct stack *stack = stacks; stack < stacks + MAX_RANGE_STACKS; stack++) {
        while (stack->top) {
            stack->top->thread_exited = true;
            close_top(stack);
        }
    }
    free(stacks);
    stacks = NULL;
}

/* In a child forked before the first CUDA call, the other threads' ranges will never close. */
static void let_go_of_orphans(void)
{
    struct range *range = NULL;
    for (uint32_t i = 0; notes_phase == NOTES_EARLY && (range = note_at(NOTE_RANGE_OPENED, i));
         i++) {
        if (range->holds_window && note_is_orphan(&range->opened)) {
            range->holds_window = false;
            window_let_go();
        }
    }
}

static void prepare(void)
{
    plan_read();
    notes_make_pool(NOTE_RANGE_OPENED, sizeof(struct range), MAX_RANGES);
    if (plan.trigger.kind == TRIGGER_RANGE)
        pthread_atfork(NULL, NULL, let_go_of_orphans);
    has_stacks_key = pthread_key_create(&stacks_key, close_at_thread_exit) == 0;
}

void ranges_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
}

/* NULL if memory has run out. */
static struct stack *stack_of(const struct known_text *domain)
{
    if (!stacks) {
        int saved_errno = errno;
        stacks = calloc(MAX_RANGE_STACKS, sizeof *stacks);
        if (stacks && has_stacks_key)
            pthread_setspecific(stacks_key, stacks);
        errno = saved_errno;
    }
    return stacks ? &stacks[domain ? domain->stack : 0] : NULL;
}

int range_push(const struct known_text *domain, struct text name)
{
    return range_push_as("nvtxRangePush", domain, name);
}

int range_push_as(const char *api, const struct known_text *domain, struct text name)
{
    struct stack *stack = stack_of(domain);
    if (!stack || stack->depth == INT32_MAX) {
        dropped++;
        return NVTX_ERROR;
    }
    struct range *range = open_range(api, domain, name, stack->depth < MAX_RANGE_DEPTH);
    if (range) {
        range->level = stack->depth;
        range->pushed_on = stack->top;
        stack->top = range;
    }
    return stack->depth++;
}

int range_push_unrecorded(const struct known_text *domain)
{
    struct stack *stack = stack_of(domain);
    return stack && stack->depth < INT32_MAX ? stack->depth++ : NVTX_ERROR;
}

int range_pop(const struct known_text *domain)
{
    struct stack *stack = stack_of(domain);
    if (!stack || !stack->depth)
        return NVTX_ERROR;
    stack->depth--;
    if (stack->top && stack->top->level == stack->depth)
        close_top(stack);
    return stack->depth;
}

uint64_t range_start_unrecorded(void)
{
    static _Atomic uint64_t without_item;
    return (without_item++ % INT32_MAX + 1) << 32 | NO_ITEM;
}

uint64_t range_start(const struct known_text *domain, struct text name)
{
    struct range *range =
        open_range("nvtxRangeStart", domain, name, started_and_open < MAX_STARTED_RANGES);
    if (!range)
        return range_start_unrecorded();
    started_and_open++;
    range->starts = range->starts % INT32_MAX + 1; /* some bindings keep an id as a signed number */
    uint64_t id = (uint64_t)range->starts << 32 | note_index(&range->opened);
    range->start_id = id;
    return id;
}

void range_end(uint64_t id)
{
    struct range *range = note_at(NOTE_RANGE_OPENED, (uint32_t)id);
    if (!id || !range || !atomic_compare_exchange_strong(&range->start_id, &id, 0))
        return;
    started_and_open--;
    end_range(range);
}

struct known_text *range_domain(struct text name)
{
    static atomic_uint domains;
    struct known_text *domain = text_register(name);
    if (domain && !domain->stack) {
        unsigned none = 0;
        atomic_compare_exchange_strong(&domain->stack, &none,
                                       (unsigned)min_ns(++domains, MAX_RANGE_STACKS - 1));
    }
    return domain;
}

uint64_t ranges_dropped(void)
{
    return dropped;
}
