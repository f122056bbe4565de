#include "analysis/study/backlog.h"

static bool left_work_unfinished(const struct call *call)
{
    bool holds_stream = is_work(call) || (call->kind == KIND_OTHER && did_run(call));
    if ((call->marks & PENDING) && ((const struct pending_call *)call)->has_ended)
        return false;
    return holds_stream && is_unfinished(call) && call->api_ns != UNMEASURED &&
           (!is_on_gpu(call) || (call->marks & GUESSED_GPU));
}

bool backlog_note(struct backlog *backlog, const struct call *call, bool is_selected)
{
    if (!left_work_unfinished(call)) {
        if (!backlog->first && is_on_gpu(call) && !(call->marks & GUESSED_GPU))
            backlog->from_ns = most(backlog->from_ns, gpu_end_ns(call));
        return false;
    }
    backlog->is_selected |= is_selected;
    if (backlog->first) {
        backlog->behind++;
        return false;
    }
    backlog->first = call;
    backlog->from_ns = most(backlog->from_ns, return_ns(call));
    return backlog->has_arrow = is_selected && backlog->from_ns > call->start_ns;
}
