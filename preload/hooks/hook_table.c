#include "preload/hooks/hook_table.h"
#include "preload/hooks/lifecycle.h"
#include "preload/hooks/roles.h"

#include <string.h>

/* clang-format off */
static const struct hook_class
    RESOLVER           = {.flags = IS_RESOLVER},
    LAUNCH             = {.kind = KIND_KERNEL, .effect = EFFECT_WORK},
    LAUNCH_MANY        = {.kind = KIND_KERNEL, .flags = HOLDS_STREAMS},
    GRAPH_LAUNCH       = {.kind = KIND_GRAPH, .effect = EFFECT_WORK},
    COPY               = {.kind = KIND_MEMCPY, .effect = EFFECT_WORK, .flags = IS_SYNCHRONOUS},
    COPY_ASYNC         = {.kind = KIND_MEMCPY, .effect = EFFECT_WORK},
    FILL               = {.kind = KIND_MEMSET, .effect = EFFECT_WORK, .flags = IS_SYNCHRONOUS},
    FILL_ASYNC         = {.kind = KIND_MEMSET, .effect = EFFECT_WORK},
    STREAM_WORK        = {.kind = KIND_OTHER, .effect = EFFECT_WORK},
    STREAM_GATE        = {.kind = KIND_OTHER, .effect = EFFECT_WORK, .traits = IS_GATE},
    UNTIMED_WORK       = {.kind = KIND_OTHER, .flags = HOLDS_STREAMS},
    SYNCHRONIZE        = {.kind = KIND_SYNC},
    QUERY              = {.kind = KIND_SYNC, .flags = IS_QUERY},
    EVENT_RECORD       = {.kind = KIND_EVENT, .effect = EFFECT_MARKER, .traits = RECORDS_EVENT},
    EVENT_READ_TIME    = {.kind = KIND_EVENT, .traits = READS_ELAPSED_TIME,
                          .after_success = after_elapsed_time},
    STREAM_WAIT        = {.kind = KIND_EVENT, .effect = EFFECT_HOLD},
    CONTEXT_RECORD     = {.kind = KIND_EVENT, .traits = RECORDS_EVENT},
    CONTEXT_WAIT       = {.kind = KIND_EVENT, .flags = HOLDS_STREAMS},
    ALLOCATE           = {.kind = KIND_MEMORY},
    ALLOCATE_MANAGED   = {.kind = KIND_MEMORY, .after_success = after_managed_allocation},
    RELEASE            = {.kind = KIND_MEMORY, .traits = MAY_WAIT},
    STREAM_MEMORY      = {.kind = KIND_MEMORY, .effect = EFFECT_MARKER},
    SETUP              = {.kind = KIND_SETUP},
    INSTANTIATE        = {.kind = KIND_SETUP, .after_success = after_instantiate},
    INSTANTIATE_UPLOAD = {.kind = KIND_SETUP, .flags = HOLDS_STREAMS,
                          .after_success = after_instantiate},
    SETUP_AND_WAIT     = {.kind = KIND_SETUP, .traits = MAY_WAIT},
    CAPTURE_BEGIN      = {.kind = KIND_SETUP, .after_success = after_capture_begin},
    CAPTURE_END        = {.kind = KIND_SETUP, .after_success = after_capture_end},
    INIT               = {.kind = KIND_SETUP, .after_success = after_init},
    CONTEXT_CREATE     = {.kind = KIND_SETUP, .after_success = after_context_create},
    GREEN_CREATE       = {.kind = KIND_SETUP, .after_success = after_green_create},
    CONTEXT_DESTROY    = {.kind = KIND_SETUP, .traits = MAY_WAIT, .before = before_context_destroy},
    PRIMARY_RETAIN     = {.kind = KIND_SETUP, .after_success = after_primary_retain},
    PRIMARY_RELEASE    = {.kind = KIND_SETUP, .traits = MAY_WAIT, .before = before_primary_release},
    PRIMARY_RESET      = {.kind = KIND_SETUP, .traits = MAY_WAIT, .before = before_primary_reset},
    UNLOAD             = {.kind = KIND_SETUP, .traits = MAY_WAIT, .before = before_unload},
    FUNCTION_BY_NAME   = {.kind = KIND_SETUP, .after_success = after_lookup_by_name},
    FUNCTION_OF_KERNEL = {.kind = KIND_SETUP, .is_repeat = is_repeated_lookup,
                          .after_success = after_lookup_by_kernel},
    PROFILER_START     = {.flags = NO_ROW, .after_success = after_profiler_start},
    PROFILER_STOP      = {.flags = NO_ROW, .before = before_profiler_stop},
    KERNEL_BY_NAME     = {.flags = NO_ROW, .after_success = after_lookup_by_name},
    STREAM_DESTROY     = {.flags = NO_ROW, .before = before_stream_destroy},
    EVENT_DESTROY      = {.flags = NO_ROW, .before = before_event_destroy},
    GRAPH_DESTROY      = {.flags = NO_ROW, .before = before_graph_destroy};
/* clang-format on */

#define _ IGNORED
const struct hook hooks[HOOK_COUNT] = {
#define ENTRY(symbol, function, since, variant, class, ...)                                        \
    {#symbol, #function, &(class), since, variant, {__VA_ARGS__}},
#include "preload/hooks/each_driver_hook.h"
};

const struct hook *hook_for_symbol(const char *symbol)
{
    for (const struct hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++) {
        if (strcmp(hook->symbol, symbol) == 0)
            return hook;
    }
    return NULL;
}

/* A function's rows run from old to new, and each per-thread twin follows its plain form. */
const struct hook *hook_for_request(const char *function, int version, bool per_thread)
{
    const struct hook *found = NULL;
    for (const struct hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++) {
        if (hook->since <= version && (per_thread || hook->variant != VARIANT_PER_THREAD) &&
            strcmp(hook->function, function) == 0)
            found = hook;
    }
    return found;
}
