#include "preload/timing/timer.h"

#include "preload/base/settings.h"
#include "preload/timing/cupti/captures.h"
#include "preload/timing/cupti/client.h"
#include "preload/timing/cupti/delivery.h"
#include "preload/timing/cupti/library.h"
#include "preload/timing/cupti/records.h"
#include "preload/timing/events/calibration.h"

void timers_start(void)
{
    events_start();
}

/* Events are calibrated first, since tracing would lengthen their kernels. */
bool timers_prepare(struct context *context)
{
    calibrate(context);
    return settings.cupti && client_attach();
}

void timers_retire(struct context *context)
{
    event_pool_discard(&events_of(context)->pool);
}

void timers_stop(void)
{
    client_stop();
}

bool timers_use_records(void)
{
    return client_is_active();
}

void timers_note_captured(const struct call_request *request)
{
    captures_note_call(request);
}

void timers_step_aside(void)
{
    client_step_aside();
}

void timers_ask(bool is_urgent)
{
    if (client_has_attached())
        delivery_ask(is_urgent);
}

void timers_take_in(int64_t swept_ns)
{
    if (client_has_attached())
        delivery_take_in(swept_ns);
}

bool timers_describe(int device, char *text, size_t size)
{
    return calibration_describe(device, text, size);
}

struct cupti_facts timers_cupti_facts(void)
{
    if (!client_has_attached())
        return (struct cupti_facts){0};
    return (struct cupti_facts){cupti.path, cupti.version, client_left_ns, dropped_records,
                                unmatched_records};
}
