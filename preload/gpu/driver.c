#include "preload/gpu/driver.h"

#include "preload/base/cache_line.h"
#include "preload/base/loader.h"
#include "preload/base/message.h"

#include <sched.h>
#include <stdatomic.h>

READ_MOSTLY struct driver driver;

enum {
    ABSENT,
    BEING_FILLED,
    USABLE,
    TOO_OLD
};
READ_MOSTLY static atomic_int state;

/* Returns the name of a function that the driver lacks, or NULL. */
static const char *look_up_functions(void *library, struct driver *found)
{
#define LOOK_UP(member, symbol, parameters)                                                        \
    *(void **)&found->member = loader_find(library, symbol, NULL);
#define REQUIRE(member, symbol, parameters)                                                        \
    if (!found->member)                                                                            \
        return symbol;
    DRIVER_FUNCTIONS(LOOK_UP)
    OPTIONAL_DRIVER_FUNCTIONS(LOOK_UP)
    DRIVER_FUNCTIONS(REQUIRE)
    /* The first version queries both events, which takes 3.5 us against 0.2. */
    if (found->event_elapsed_v2)
        found->event_elapsed = found->event_elapsed_v2;
    found->get_version(&found->version);
    return NULL;
}

/* No thread waits for another's lookups, which need the loader's lock: the waiter might hold it. */
SELDOM static void load(void)
{
    void *library = loader_hold(DRIVER_LIBRARY);
    if (!library)
        return;
    struct driver found = {0};
    const char *missing = look_up_functions(library, &found);
    int expected = ABSENT;
    if (!atomic_compare_exchange_strong(&state, &expected, BEING_FILLED))
        return;
    driver = found;
    state = missing ? TOO_OLD : USABLE;
    if (missing)
        message("the CUDA driver has no %s; the program runs without profiling", missing);
}

bool driver_is_usable(void)
{
    if (state == ABSENT)
        load();
    while (state == BEING_FILLED)
        sched_yield();
    return state == USABLE;
}

bool driver_enter(CUcontext context, struct driver_visit *visit)
{
    if (driver.context_push(context) != CUDA_SUCCESS)
        return false;
    visit->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.exchange_capture_mode(&visit->capture_mode);
    return true;
}

void driver_leave(struct driver_visit *visit)
{
    CUcontext context = NULL;
    driver.exchange_capture_mode(&visit->capture_mode);
    driver.context_pop(&context);
}
