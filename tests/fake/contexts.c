/* The fake driver's contexts, streams and captures. */
#include "tests/fake/device.h"

static struct fake_context primary[DEVICE_COUNT];
static bool initialized;

static int init(const struct fake_call *call)
{
    (void)call;
    initialized = true;
    return 0;
}

static void start_context(struct fake_context *context, int device)
{
    if (context->alive)
        return;
    spend(CONTEXT_CALL_NS);
    context->device = device;
    context->alive = true;
    context->legacy.context = context;
}

static void end_context(struct fake_context *context)
{
    wait_for(context, latest_free_ns(context, false));
    context->alive = false;
    context->fault_ns = 0;
    context->generation++;
}

static int retain(const struct fake_call *call)
{
    if (!initialized)
        return NOT_INITIALIZED;
    struct fake_context *context = &primary[(int)call->w[1]];
    start_context(context, (int)call->w[1]);
    context->retains++;
    *(struct fake_context **)call->w[0] = context;
    return 0;
}

static int reset(const struct fake_call *call)
{
    end_context(&primary[(int)call->w[0]]);
    return 0;
}

static int release(const struct fake_call *call)
{
    return --primary[(int)call->w[0]].retains ? 0 : reset(call);
}

static int create_context(const struct fake_call *call)
{
    current_context = *(struct fake_context **)call->w[0] = allocate(sizeof *current_context);
    start_context(current_context, 0);
    return 0;
}

static int destroy_context(const struct fake_call *call)
{
    end_context((struct fake_context *)call->w[0]);
    current_context = NULL;
    return 0;
}

static int create_stream(const struct fake_call *call)
{
    *(struct fake_stream **)call->w[0] = add_stream(current_context, call->w[1] & 1);
    return 0;
}

static int begin_capture(const struct fake_call *call)
{
    stream_of(call->w[0], call->per_thread)->capture = global_capture =
        allocate(sizeof *global_capture);
    return 0;
}

static int end_capture(const struct fake_call *call)
{
    struct fake_graph *graph = *(struct fake_graph **)call->w[1] = global_capture;
    for (struct fake_stream *stream = current_context->streams; stream; stream = stream->next)
        stream->capture = NULL;
    global_capture = NULL;
    return graph->invalid ? CAPTURE_INVALIDATED : 0;
}

static int instantiate(const struct fake_call *call)
{
    *(word *)call->w[0] = call->w[1];
    return 0;
}

const struct model context_models[] = {
    {"cuInit", init},
    {"cuDevicePrimaryCtxRetain", retain},
    {"cuDevicePrimaryCtxReset", reset},
    {"cuDevicePrimaryCtxRelease", release},
    {"cuCtxCreate", create_context},
    {"cuCtxDestroy", destroy_context},
    {"cuStreamCreate", create_stream},
    {"cuStreamBeginCapture", begin_capture},
    {"cuStreamEndCapture", end_capture},
    {"cuGraphInstantiateWithFlags", instantiate},
    {0},
};
