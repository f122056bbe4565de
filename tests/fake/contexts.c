/* The fake driver's contexts. */
#include "tests/fake/device.h"

static struct fake_context primary[DEVICE_COUNT];
static struct spares spare_contexts;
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
    remove_events(context);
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
    int device = (int)call->w[call->since >= 12050 ? 3 : call->since >= 11040 ? 4 : 2];
    current_context = handle_make(&spare_contexts, sizeof *current_context);
    *(struct fake_context **)call->w[0] = current_context;
    start_context(current_context, device);
    return 0;
}

/* Its handle serves as the converted context's too. */
static int create_green(const struct fake_call *call)
{
    int device = (int)call->w[2];
    struct fake_context *green = allocate(sizeof *green);
    start_context(green, device);
    green->is_green = true;
    green->next_green = primary[device].next_green;
    *(struct fake_context **)call->w[0] = primary[device].next_green = green;
    return 0;
}

static int destroy_context(const struct fake_call *call)
{
    struct fake_context *context = (struct fake_context *)call->w[0];
    end_context(context);
    remove_created_streams(context);
    if (!context->retains)
        handle_destroy(&spare_contexts, context);
    current_context = NULL;
    return 0;
}

const struct model context_models[] = {
    {"cuInit", init},
    {"cuDevicePrimaryCtxRetain", retain},
    {"cuDevicePrimaryCtxReset", reset},
    {"cuDevicePrimaryCtxRelease", release},
    {"cuCtxCreate", create_context},
    {"cuGreenCtxCreate", create_green},
    {"cuCtxDestroy", destroy_context},
    {0},
};
