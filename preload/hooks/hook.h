/* What we know of one hooked driver function. Constant, so any thread. */
#ifndef SYNCPROF_HOOK_H
#define SYNCPROF_HOOK_H

#include "preload/buffer/call.h"
#include "preload/hooks/forward.h"

#include <stddef.h>

enum hook_flag {
    NO_ROW = 1 << 0,
    IS_RESOLVER = 1 << 1,
    IS_QUERY = 1 << 2,
    IS_SYNCHRONOUS = 1 << 3, /* a copy or memset without "Async" in its name */
    HOLDS_STREAMS = 1 << 4,  /* puts something on streams that we cannot bracket */
};

/* How a family of functions is treated. */
struct hook_class {
    enum trace_kind kind;
    enum stream_effect effect;
    unsigned traits;                          /* enum call_trait */
    unsigned flags;                           /* enum hook_flag */
    bool (*is_repeat)(const word *arguments); /* then it is a mere lookup, and gets no row */
    /* Returns how long it waited for work that the real call would have waited for. */
    int64_t (*before)(const word *arguments, struct context *context);
    void (*after_success)(const word *arguments);
};

enum hook_variant {
    VARIANT_PLAIN,
    VARIANT_PER_THREAD, /* stream 0 is the thread's own */
    VARIANT_32_BIT,
};

struct hook {
    const char *symbol;
    const char *function; /* the symbol without its suffixes */
    const struct hook_class *class;
    int since;
    enum hook_variant variant;
    uint8_t roles[WORD_COUNT];
};

#endif
