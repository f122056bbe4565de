/* Linked into a copy of the preload: makes its timer deliver in batches, and late. */
#include "preload/timing/timer.h"

#define BATCH_NS (30 * MS)
#define LATE_NS (10 * MS)

static struct timer prompt;
static int64_t delivered_until_ns;

static int64_t complete_until_ns(int64_t wanted_ns)
{
    return delivered_until_ns = (wanted_ns - LATE_NS) / BATCH_NS * BATCH_NS;
}

static int64_t end_ns(struct row *operation, int64_t now)
{
    int64_t true_ns = prompt.end_ns(operation, now);
    if (true_ns <= delivered_until_ns)
        return true_ns;
    return operation->request->context->closed ? UNKNOWN_NS : NEVER;
}

__attribute__((constructor)) static void take_over(void)
{
    prompt = timer;
    timer.complete_until_ns = complete_until_ns;
    timer.end_ns = end_ns;
}
