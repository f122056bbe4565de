#include "analysis/trace/thread_names.h"

#include "analysis/support/utf8.h"

#include <inttypes.h>

/* A C++ function's name can fill a screen. */
#define FUNCTION_COLUMNS 40

/* What one thread did, apart from setting up. */
struct habits {
    int64_t calls, polls, work, uploads, launches, borrowed_launches;
    bool borrows_site;
    bool shows_backward; /* by that, or by the name of a kernel or range */
    /* The only function that can hold most of the calls, by Boyer and Moore's vote. */
    const char *function;
    int64_t lead, in_function;
};

/* JAX's threads borrow too, and run whole steps. These are ATen's kernels and Inductor's. */
static bool runs_pytorch(const struct trace *trace)
{
    static const char *const prefixes[] = {"at::", "triton_poi_", "triton_per_", "triton_red_"};
    for (uint32_t i = 0; trace->python && i < trace->labels.count; i++)
        for (size_t each = 0; each < COUNT_OF(prefixes); each++)
            if (strncmp(label_at(trace, i)->name, prefixes[each], strlen(prefixes[each])) == 0)
                return true;
    return false;
}

/* The tag is also for a call that has its own site, inside another thread's range. */
static bool surely_borrows_site(const struct trace *trace, const struct call *call)
{
    return trace->python && (call->tags & TAG_BORROWED) &&
           (call->range == NONE || trace->ranges[call->range].tid == tid_of(trace, call->thread));
}

static bool is_its_function(const struct habits *habits, const char *function)
{
    return function == habits->function || strcmp(function, habits->function) == 0;
}

static void note_call(struct habits *habits, const struct trace *trace, const struct call *call)
{
    habits->calls++;
    habits->polls += (call->tags & TAG_POLL) != 0;
    habits->work += is_work(call);
    habits->uploads += is_work(call) && has_trait(trace, call, UPLOADS);
    habits->launches += is_launch(call);
    habits->borrows_site |= surely_borrows_site(trace, call);
    if (is_launch(call) && (call->tags & TAG_BORROWED)) {
        habits->borrowed_launches++;
        habits->shows_backward = habits->shows_backward || habits->borrows_site ||
                                 strcasestr(label_at(trace, call->label)->name, "backward") ||
                                 strcasestr(range_name(trace, call->range), "backward");
    }
    const char *function = function_of(trace, call->place);
    if (!habits->lead)
        habits->function = function;
    habits->lead += is_its_function(habits, function) ? 1 : -1;
}

/* NULL if only its function can name it. */
static const char *usual_role_of(const struct habits *habits, bool is_pytorch)
{
    if (is_pytorch && habits->shows_backward && 2 * habits->borrowed_launches > habits->launches)
        return "backward";
    if (habits->calls && habits->polls == habits->calls)
        return "polling";
    if (habits->work && habits->uploads == habits->work)
        return "upload";
    /* Its sites are the lender's, so their function says nothing of it. */
    if (habits->borrows_site)
        return "worker";
    return NULL;
}

static char *role_of(const struct habits *habits, bool is_pytorch)
{
    const char *usual = usual_role_of(habits, is_pytorch);
    if (usual)
        return copy_text(usual);
    const char *function = habits->function;
    if (2 * habits->in_function <= habits->calls || !*function || *function == '<')
        return NULL;
    size_t length = utf8_fit(function, FUNCTION_COLUMNS);
    return format_text("%.*s%s", (int)length, function,
                       function[length]        ? "..."
                       : strchr(function, '(') ? ""
                                               : "()");
}

struct thread_names thread_names_find(const struct trace *trace, int64_t pid)
{
    struct habits *habits = allocate_array(trace->threads.count, sizeof *habits);
    EACH_CALL(trace, call)
        if (call->kind != KIND_SETUP && tid_of(trace, call->thread) != pid)
            note_call(&habits[call->thread], trace, call);
    bool is_pytorch = runs_pytorch(trace), needs_functions = false;
    for (uint32_t i = 0; i < trace->threads.count; i++)
        needs_functions |= habits[i].lead && !usual_role_of(&habits[i], is_pytorch);
    EACH_CALL(trace, call) {
        if (!needs_functions)
            break;
        struct habits *own = &habits[call->thread];
        own->in_function += call->kind != KIND_SETUP && own->lead &&
                            is_its_function(own, function_of(trace, call->place));
    }
    struct thread_names names = {.pid = pid};
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        int64_t tid = tid_of(trace, i);
        *(char **)map_add(&names.roles, &tid, sizeof tid, sizeof(char *)) =
            role_of(&habits[i], is_pytorch);
    }
    free(habits);
    return names;
}

const char *thread_role(const struct thread_names *names, int64_t tid)
{
    if (tid == UNMEASURED)
        return NULL; /* the rows may be of any number of threads */
    char *const *role = map_find(&names->roles, &tid, sizeof tid);
    return tid == names->pid ? "main" : role ? *role : NULL;
}

char *thread_name(const struct thread_names *names, int64_t tid)
{
    const char *role = thread_role(names, tid);
    char *name = format_text("%s%sthread", role ? role : "", role ? " " : "");
    if (tid != UNMEASURED)
        append_text(&name, " %" PRId64, tid);
    return name;
}

static void release_role(void *record)
{
    free(*(char **)record);
}

void thread_names_release(struct thread_names *names)
{
    map_clear(&names->roles, release_role);
}
