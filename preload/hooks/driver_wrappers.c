#include "preload/hooks/driver_wrappers.h"

#include "preload/base/loader.h"
#include "preload/base/message.h"
#include "preload/hooks/intercept.h"
#include "preload/hooks/next_definition.h"
#include "preload/hooks/unrecorded.h"

#include <stdatomic.h>

/* Lookups of one function can find different code: the driver's export, what its resolver returns,
 * and a shim or another interposer in front. Sharing a wrapper would make the shim call itself. */
#define LOOKUP_SLOTS 3

READ_MOSTLY static void *_Atomic looked_up[HOOK_COUNT][LOOKUP_SLOTS];

static const char *const symbols[HOOK_COUNT] = {
#define ENTRY(symbol, ...) #symbol,
#include "preload/hooks/each_driver_hook.h"
};

static const struct symbol_set driver_symbols = {NULL, symbols, HOOK_COUNT};

SELDOM static int call_first(const void *caller, int id, const word *arguments)
{
    cuda_function *real = next_definition(caller, &driver_symbols, id);
    return real ? intercept(&hooks[id], real, arguments) : ERROR_NO_SUCH_FUNCTION;
}

/* With the window shut, even gathering the arguments would cost too much. */
#define CALL(symbol, words, real)                                                                  \
    const struct hook *hook = &hooks[HOOK_##symbol];                                               \
    if (is_of_no_interest(hook, a, WORD_ARRAY(words)[1]))                                          \
        return PASS_ON(real, words);                                                               \
    return intercept(hook, real, WORD_ARRAY(words));

#define LOOKUP_WRAPPER(symbol, words, slot)                                                        \
    static int symbol##_slot##slot(WORD_PARAMETERS(words))                                         \
    {                                                                                              \
        CALL(symbol, words, (cuda_function *)looked_up[HOOK_##symbol][slot])                       \
    }

#define WRAPPERS(symbol, words)                                                                    \
    EXPORTED int symbol(WORD_PARAMETERS(words));                                                   \
    int symbol(WORD_PARAMETERS(words))                                                             \
    {                                                                                              \
        const void *caller = __builtin_return_address(0);                                          \
        cuda_function *real = known_definition(caller, &driver_symbols, HOOK_##symbol);            \
        if (!real)                                                                                 \
            return call_first(caller, HOOK_##symbol, WORD_ARRAY(words));                           \
        CALL(symbol, words, real)                                                                  \
    }                                                                                              \
    LOOKUP_WRAPPER(symbol, words, 0)                                                               \
    LOOKUP_WRAPPER(symbol, words, 1) LOOKUP_WRAPPER(symbol, words, 2)

#define ENTRY(symbol, function, since, variant, class, ...) WRAPPERS(symbol, COUNT_OF(__VA_ARGS__))
#include "preload/hooks/each_driver_hook.h"

static void *const lookup_wrappers[HOOK_COUNT][LOOKUP_SLOTS] = {
#define ENTRY(symbol, ...) {(void *)symbol##_slot0, (void *)symbol##_slot1, (void *)symbol##_slot2},
#include "preload/hooks/each_driver_hook.h"
};

/* A driver that was closed and opened again would leave the slots full of stale addresses. */
static void keep_driver_loaded(void)
{
    static atomic_bool held;
    if (!held && loader_hold(DRIVER_LIBRARY))
        held = true;
}

void *wrapper_for(const struct hook *hook, void *real)
{
    if (loader_is_ours(real))
        return real;
    keep_driver_loaded();
    ptrdiff_t id = hook - hooks;
    for (int slot = 0; slot < LOOKUP_SLOTS; slot++) {
        void *holder = NULL;
        if (atomic_compare_exchange_strong(&looked_up[id][slot], &holder, real) || holder == real)
            return lookup_wrappers[id][slot];
    }
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        message("more than %d libraries provide %s; calls through the others may be missed",
                LOOKUP_SLOTS, hook->symbol);
    return real;
}
