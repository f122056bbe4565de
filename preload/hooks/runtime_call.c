#include "preload/hooks/runtime_call.h"

#include "preload/buffer/call_buffer.h"
#include "preload/context/call_context.h"
#include "preload/hooks/arguments.h"
#include "preload/hooks/polling.h"
#include "preload/session/session.h"
#include "preload/timing/bracket.h"
#include "preload/window/window.h"

static _Thread_local struct {
    const struct runtime_hook *hook;
    int64_t unclaimed_from_ns; /* the call's time before this is in its preliminaries' rows */
    struct call *row;
    struct bracket bracket;
    bool queried;
} current;

void runtime_call_label(struct call_request *request)
{
    if (!current.hook)
        return;
    request->enter_ns = current.unclaimed_from_ns;
    if (request->kind == current.hook->kind && !current.hook->is_query)
        request->api = current.hook->function;
    else
        request->inside_api = current.hook->function;
}

bool runtime_call_adopt(struct call *call, const struct bracket *bracket)
{
    if (!current.hook)
        return false;
    if (call->request.inside_api) {
        current.unclaimed_from_ns = call->outcome.leave_ns;
        return false;
    }
    current.row = call;
    current.bracket = *bracket;
    return true;
}

bool runtime_call_is_recorded(void)
{
    return current.hook;
}

bool runtime_call_has_row(void)
{
    return current.row;
}

void runtime_call_extend(const struct hook *hook, const struct real_call *real)
{
    struct call *row = current.row;
    if (real->result || hook->class->kind != row->request.kind ||
        row->request.effect != EFFECT_WORK)
        return;
    bracket_close(&current.bracket, row, true);
    struct call_request part = {.bytes = NO_BYTES};
    read_arguments(hook, real->arguments, &part);
    row->outcome.more_parts++;
    row->outcome.more_bytes += part.bytes == NO_BYTES ? 0 : part.bytes;
    row->outcome.self_after_ns += now_ns() - row->outcome.real_end_ns;
}

const char *runtime_call_note_query(const char *driver_name)
{
    current.queried = current.hook;
    return current.hook && current.hook->is_query ? current.hook->function : driver_name;
}

/* The runtime answered by itself: it refused the call, or had nothing to do. */
static struct call *row_without_driver_call(void)
{
    int64_t returned_ns = now_ns();
    polling_end();
    struct call *row = call_reserve();
    row->request.api = current.hook->function;
    row->request.kind = (uint8_t)current.hook->kind;
    row->request.enter_ns = row->outcome.real_start_ns = current.unclaimed_from_ns;
    call_locate(&row->request, returned_ns);
    row->outcome.real_end_ns = row->outcome.closed_ns = returned_ns;
    row->outcome.self_after_ns = now_ns() - returned_ns;
    call_publish(row);
    return row;
}

static void finish_row(int result)
{
    struct call *row = current.row ? current.row : row_without_driver_call();
    row->outcome.error = result;
    row->outcome.leave_ns = now_ns();
    call_end(row);
}

int runtime_intercept(const struct runtime_hook *hook, cuda_function *function,
                      const word *arguments)
{
    if (inside_hook || current.hook)
        return forward(function, arguments);
    struct real_call real = {.function = function, .arguments = arguments, .error_number = errno};
    bool tracing = session_is_recording() && window_is_open();
    current.hook = tracing ? hook : NULL;
    current.unclaimed_from_ns = now_ns();
    real_call_make(&real);
    /* A query has its row from polling.c, unless it failed before it reached the driver. */
    if (tracing && !(hook->is_query && current.queried))
        finish_row(real.result);
    current.hook = NULL;
    current.row = NULL;
    current.queried = false;
    errno = real.error_number;
    return real.result;
}
