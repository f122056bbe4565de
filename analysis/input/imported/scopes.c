#include "analysis/input/imported/scopes.h"

#include "analysis/input/imported/frames.h"
#include "analysis/support/order.h"
#include "format/kernel_name.h"

/* A backward pass comes within this many of autograd's nodes of its forward pass. */
#define REMEMBERED_SEQUENCES (1 << 20)

struct open_scope {
    int64_t end_ns;
    int64_t id; /* of a range's row */
    uint32_t key;
    struct numbered_frame *frame;  /* NULL until a call needs it, which few scopes see */
    struct numbered_frame *module; /* of backward work: that of its forward operator */
    bool in_backward, has_called;
};

struct stack {
    struct open_scope *open;
    uint32_t depth, deepest;
};

struct thread {
    struct stack stacks[SCOPE_KIND_COUNT];
    struct numbered_frame *backward_module; /* the last that it had */
    struct thread *next_in_ranges;
    bool is_in_ranges;
};

struct forward_operator {
    uint32_t sequence;
    struct numbered_frame *module;
};

struct scopes {
    const struct import *import;
    struct sink *sink;
    struct frames frames;
    struct keyed *order;
    uint32_t opened;
    struct thread *threads;
    struct thread *in_ranges; /* a list of those that may have a range open */
    struct thread *lender;    /* the last to start a backward pass from Python */
    bool *runs_backward;      /* of each key */
    struct forward_operator *forwards;
};

/* Of those that start together the longer is outside, and what the host did is in them all. */
struct keyed *scopes_in_order(const struct import *import)
{
    struct keyed *order = allocate_array(import->scope_count, sizeof *order);
    for (uint32_t i = 0; i < import->scope_count; i++) {
        const struct foreign_scope *scope = &import->scopes[i];
        const struct scope_key *key = catalog_at(&import->scope_keys, scope->key);
        int64_t length_ns = key->kind == SCOPE_HOST ? 0 : scope->end_ns - scope->start_ns;
        order[i] = (struct keyed){scope->start_ns, ~(uint32_t)least(length_ns, UINT32_MAX), i};
    }
    order_sort(order, import->scope_count);
    return order;
}

struct scopes *scopes_new(const struct import *import, struct sink *sink)
{
    struct scopes *scopes = allocate_zeroed(sizeof *scopes);
    *scopes =
        (struct scopes){import,
                        sink,
                        .frames = {.import = import, .sink = sink},
                        .order = scopes_in_order(import),
                        .threads = allocate_array(import->threads.count, sizeof *scopes->threads),
                        .runs_backward = allocate_array(import->scope_keys.count, sizeof(bool)),
                        .forwards = allocate_array(REMEMBERED_SEQUENCES, sizeof *scopes->forwards)};
    for (uint32_t i = 0; i < import->scope_keys.count; i++) {
        const struct scope_key *key = catalog_at(&import->scope_keys, i);
        scopes->runs_backward[i] = key->kind == SCOPE_PYTHON &&
                                   strstr(import_text_of(import, key->place), "torch/autograd/") &&
                                   (strstr(import_text_of(import, key->name), "backward") ||
                                    strcmp(import_text_of(import, key->name), "grad") == 0);
    }
    return scopes;
}

/* NULL if none is open. */
static struct open_scope *innermost(struct thread *thread, enum scope_kind kind, int64_t now_ns)
{
    struct stack *stack = &thread->stacks[kind];
    while (stack->depth && stack->open[stack->depth - 1].end_ns <= now_ns)
        stack->depth--;
    return stack->depth ? &stack->open[stack->depth - 1] : NULL;
}

/* `root` is around the thread's own, and like the result may be NULL. */
static struct numbered_frame *frame_of(struct scopes *scopes, struct thread *thread,
                                       enum scope_kind kind, int64_t now_ns,
                                       struct numbered_frame *root)
{
    innermost(thread, kind, now_ns);
    const struct stack *stack = &thread->stacks[kind];
    uint32_t at = stack->depth;
    while (at && !stack->open[at - 1].frame)
        at--;
    struct numbered_frame *frame = at ? stack->open[at - 1].frame : root;
    for (; at < stack->depth; at++)
        frame = stack->open[at].frame = frames_add(&scopes->frames, frame, stack->open[at].key);
    return frame;
}

/* By docs/reference/attribution.md. */
static struct whereabouts range_of(struct scopes *scopes, struct thread *thread, int64_t now_ns)
{
    const struct open_scope *range = innermost(thread, SCOPE_RANGE, now_ns);
    if (range)
        return (struct whereabouts){range->id, .site = ""};
    unsigned lenders = 0;
    for (struct thread **link = &scopes->in_ranges; *link && lenders < 2;) {
        const struct open_scope *other = innermost(*link, SCOPE_RANGE, now_ns);
        (*link)->is_in_ranges = other;
        range = other ? other : range;
        lenders += other != NULL;
        if (other)
            link = &(*link)->next_in_ranges;
        else
            *link = (*link)->next_in_ranges;
    }
    return lenders == 1 ? (struct whereabouts){range->id, .site = "", .tags = TAG_BORROWED}
                        : (struct whereabouts){UNMEASURED, .site = ""};
}

/* Autograd's thread works for the one that waits in backward(), and takes that one's line. */
static struct numbered_frame *python_of(struct scopes *scopes, struct thread *thread,
                                        int64_t now_ns, struct whereabouts *place)
{
    const struct open_scope *running = innermost(thread, SCOPE_OPERATOR, now_ns);
    bool borrows = running && running->in_backward && scopes->lender && scopes->lender != thread;
    struct numbered_frame *lent =
        borrows ? frame_of(scopes, scopes->lender, SCOPE_PYTHON, now_ns, NULL) : NULL;
    struct numbered_frame *frame = frame_of(scopes, thread, SCOPE_PYTHON, now_ns, lent);
    place->site = frames_site(&scopes->frames, frame);
    if (lent && lent->site && frame->site == lent->site)
        place->tags |= TAG_BORROWED;
    return frame;
}

struct whereabouts scopes_locate(struct scopes *scopes, uint32_t index, int64_t now_ns)
{
    struct thread *thread = &scopes->threads[index];
    struct whereabouts place = range_of(scopes, thread, now_ns);
    const struct numbered_frame *python = python_of(scopes, thread, now_ns, &place);
    struct open_scope *running = innermost(thread, SCOPE_OPERATOR, now_ns);
    const struct numbered_frame *module =
        running && running->module ? running->module
                                   : frame_of(scopes, thread, SCOPE_MODULE, now_ns, NULL);
    const struct numbered_frame *operator_frame =
        frame_of(scopes, thread, SCOPE_OPERATOR, now_ns, NULL);
    place.context = frames_context(&scopes->frames, python, operator_frame, module,
                                   running && running->has_called);
    if (running)
        running->has_called = true;
    return place;
}

/* Of the frames that frame_of has just numbered, the innermost that is open until then; or NULL. */
static const struct numbered_frame *lasting_frame(const struct stack *stack, int64_t end_ns)
{
    uint32_t depth = stack->depth;
    while (depth && stack->open[depth - 1].end_ns < end_ns)
        depth--;
    return depth ? stack->open[depth - 1].frame : NULL;
}

/* What a pause begins in may be over at once. */
static void place_spell(struct scopes *scopes, const struct foreign_scope *scope,
                        const struct numbered_frame *python, struct row *row)
{
    struct thread *thread = &scopes->threads[scope->thread];
    frame_of(scopes, thread, SCOPE_OPERATOR, scope->start_ns, NULL);
    const struct numbered_frame *running =
        lasting_frame(&thread->stacks[SCOPE_OPERATOR], scope->end_ns);
    if (thread->stacks[SCOPE_PYTHON].depth)
        python = lasting_frame(&thread->stacks[SCOPE_PYTHON], scope->end_ns);
    row->site = frames_site(&scopes->frames, python);
    detail_count(scopes->sink, DETAIL_PYTHON, python ? python->number : 0);
    detail_count(scopes->sink, DETAIL_OPERATOR, running ? running->number : 0);
}

/* Gives its id. */
static int64_t give_stretch(struct scopes *scopes, const struct foreign_scope *scope,
                            const struct scope_key *key)
{
    static const char *const states[] = {TRACE_HOST_STATES(TRACE_TEXT)};
    const struct import *import = scopes->import;
    struct thread *thread = &scopes->threads[scope->thread];
    bool is_range = key->kind == SCOPE_RANGE;
    struct whereabouts place = is_range ? range_of(scopes, thread, scope->start_ns)
                                        : (struct whereabouts){.range = UNMEASURED};
    const struct numbered_frame *python = python_of(scopes, thread, scope->start_ns, &place);
    struct row row = sink_row(scopes->sink, is_range ? KIND_RANGE : KIND_HOST);
    char name[TRACE_NAME_MAX + 1];
    kernel_name_fit(name, is_range ? import_text_of(import, key->name) : states[key->state]);
    row.name = name;
    row.api = !is_range ? "" : key->is_started ? "nvtxRangeStart" : "nvtxRangePush";
    row.tid = tid_at(import, scope->thread);
    row.start_ns = scope->start_ns - import->first_ns;
    row.api_ns = scope->end_ns - scope->start_ns;
    row.range = place.range;
    row.site = place.site;
    row.tags = place.tags | (key->is_unfinished ? TAG_UNFINISHED : 0);
    if (is_range)
        detail_text(scopes->sink, DETAIL_DOMAIN, import_text_of(import, key->place));
    else
        place_spell(scopes, scope, python, &row);
    sink_give(scopes->sink, &row);
    return row.id;
}

/* Storing a parameter's gradient has no sequence number, and counts with the node before. */
static void link_passes(struct scopes *scopes, const struct foreign_scope *scope, bool is_backward,
                        struct open_scope *opening)
{
    struct thread *thread = &scopes->threads[scope->thread];
    const struct open_scope *outer = innermost(thread, SCOPE_OPERATOR, scope->start_ns);
    struct forward_operator *forward = &scopes->forwards[scope->sequence % REMEMBERED_SEQUENCES];
    opening->in_backward = is_backward || (outer && outer->in_backward);
    if (is_backward && scope->sequence)
        thread->backward_module = forward->sequence == scope->sequence ? forward->module : NULL;
    opening->module = is_backward ? thread->backward_module : outer ? outer->module : NULL;
    if (!opening->in_backward && scope->sequence)
        *forward = (struct forward_operator){
            scope->sequence, frame_of(scopes, thread, SCOPE_MODULE, scope->start_ns, NULL)};
}

static void open_scope(struct scopes *scopes, const struct foreign_scope *scope)
{
    const struct scope_key *key = catalog_at(&scopes->import->scope_keys, scope->key);
    struct thread *thread = &scopes->threads[scope->thread];
    struct open_scope opening = {.end_ns = scope->end_ns, .key = scope->key};
    if (key->kind == SCOPE_RANGE || key->kind == SCOPE_HOST)
        opening.id = give_stretch(scopes, scope, key);
    if (key->kind == SCOPE_OPERATOR)
        link_passes(scopes, scope, key->is_backward, &opening);
    if (key->kind == SCOPE_RANGE && !thread->is_in_ranges) {
        thread->is_in_ranges = true;
        thread->next_in_ranges = scopes->in_ranges;
        scopes->in_ranges = thread;
    }
    if (scopes->runs_backward[scope->key]) {
        const struct open_scope *running = innermost(thread, SCOPE_OPERATOR, scope->start_ns);
        scopes->lender = running && running->in_backward ? scopes->lender : thread;
    }
    struct stack *stack = &thread->stacks[key->kind];
    innermost(thread, key->kind, scope->start_ns);
    if (stack->depth == stack->deepest)
        stack->open = make_room(stack->open, stack->deepest++, sizeof *stack->open);
    stack->open[stack->depth++] = opening;
}

void scopes_advance(struct scopes *scopes, int64_t now_ns)
{
    const struct import *import = scopes->import;
    while (scopes->opened < import->scope_count && scopes->order[scopes->opened].key <= now_ns)
        open_scope(scopes, &import->scopes[scopes->order[scopes->opened++].index]);
}

void scopes_free(struct scopes *scopes)
{
    for (uint32_t i = 0; i < scopes->import->threads.count; i++)
        for (int kind = 0; kind < SCOPE_KIND_COUNT; kind++)
            free(scopes->threads[i].stacks[kind].open);
    frames_release(&scopes->frames);
    free(scopes->threads);
    free(scopes->order);
    free(scopes->runs_backward);
    free(scopes->forwards);
    free(scopes);
}
