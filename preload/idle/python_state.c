#include "preload/idle/python_state.h"

#include "preload/base/lacks.h"
#include "preload/sites/interpreter.h"
#include "preload/sites/peek.h"

/* sys.setswitchinterval of an hour, in microseconds. */
#define LONGEST_INTERVAL UINT64_C(3600000000)

/* These offsets have moved between patch releases. From 3.13 the runtime therefore lists them. */
static uintptr_t offset_of(uintptr_t figure)
{
    return interpreter.layout.minor >= 13 ? word_at(ANOTHERS, interpreter.runtime + figure)
                                          : figure;
}

static uintptr_t find_gil(uintptr_t state)
{
    const struct python_layout *layout = &interpreter.layout;
    uintptr_t gil = layout->minor >= 12 ? word_at(ANOTHERS, state + offset_of(layout->gil))
                                        : interpreter.runtime + layout->gil;
    uintptr_t interval = word_at(ANOTHERS, gil), holder = word_at(ANOTHERS, gil + GIL_HOLDER);
    bool is_one = interval && interval <= LONGEST_INTERVAL && holder &&
                  (uint32_t)int_at(ANOTHERS, gil + GIL_LOCKED) <= 1;
    return is_one ? gil : 0;
}

/* Before 3.13 the collector's state is known by its pointer into itself. */
static uintptr_t find_collector(uintptr_t state)
{
    uintptr_t collector = state + offset_of(interpreter.layout.collector);
    bool is_one =
        interpreter.layout.minor >= 13 ||
        word_at(ANOTHERS, collector + COLLECTOR_YOUNGEST) == collector + COLLECTOR_GENERATIONS;
    return is_one ? collector : 0;
}

struct python_state python_state_read(uintptr_t thread_state, uintptr_t futex)
{
    static bool was_found;
    const struct python_layout *layout = &interpreter.layout;
    static uintptr_t state;
    state = thread_state ? word_at(ANOTHERS, thread_state + THREAD_INTERPRETER) : state;
    if (!state)
        return (struct python_state){0};
    uintptr_t gil = interpreter.runtime ? find_gil(state) : 0,
              collector = gil ? find_collector(state) : 0;
    if (!collector && !was_found)
        lack_note(LACKS_GIL, "this build of Python keeps its GIL or its collector where no tested "
                             "one does, so neither was seen");
    if (!collector)
        return (struct python_state){0};
    was_found = true;
    uintptr_t holder = int_at(ANOTHERS, gil + GIL_LOCKED) ? word_at(ANOTHERS, gil + GIL_HOLDER) : 0;
    return (struct python_state){
        .collects = int_at(ANOTHERS, collector + offset_of(layout->collector_is_busy)) == 1,
        .is_gil = futex - gil < GIL_BYTES,
        .gil_holder = holder,
        .holder_tid =
            holder && layout->thread_tid ? int_at(ANOTHERS, holder + layout->thread_tid) : 0};
}
