/* The table of driver hooks, built from driver_hooks.def. Constant, so any thread. */
#ifndef SYNCPROF_HOOK_TABLE_H
#define SYNCPROF_HOOK_TABLE_H

#include "preload/hooks/hook.h"

enum hook_id {
#define ENTRY(symbol, ...) HOOK_##symbol,
#include "preload/hooks/each_driver_hook.h"
    HOOK_COUNT
};

extern const struct hook hooks[HOOK_COUNT];

/* NULL unless `symbol` is exactly that of a hook. */
const struct hook *hook_for_symbol(const char *symbol);
/* The hook for what cuGetProcAddress returns, given these; or NULL. */
const struct hook *hook_for_request(const char *function, int version, bool per_thread);

#endif
