#include "preload/hooks/profilers.h"

#include "preload/hooks/next_definition.h"
#include "preload/timing/timer.h"

#include <errno.h>
#include <string.h>

/* Those that take CUPTI over, or change what it records or how. None has more than four words. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(cuptiSubscribe) X(cuptiSubscribe_v2) X(cuptiFinalize) X(cuptiActivityRegisterCallbacks) \
    X(cuptiActivityRegisterTimestampCallback) X(cuptiActivitySetAttribute) \
    X(cuptiActivityEnable) X(cuptiActivityEnableContext) X(cuptiActivityEnableAndDump) \
    X(cuptiActivityDisable)
/* clang-format on */
#define CUPTI_NOT_INITIALIZED 15

#define INDEX(symbol) INDEX_##symbol,
#define NAME(symbol) #symbol,
enum {
    FUNCTIONS(INDEX) SYMBOL_COUNT
};
static const char *const symbols[SYMBOL_COUNT] = {FUNCTIONS(NAME)};
static const struct symbol_set cupti_symbols = {NULL, symbols, SYMBOL_COUNT};

bool starts_a_profiler(const char *symbol)
{
    for (int i = 0; i < SYMBOL_COUNT; i++) {
        if (strcmp(symbols[i], symbol) == 0)
            return true;
    }
    return false;
}

static int pass_on(const void *caller, int index, const word *arguments)
{
    int saved_errno = errno;
    timers_step_aside();
    errno = saved_errno;
    cuda_function *real = next_definition(caller, &cupti_symbols, index);
    return real ? forward(real, arguments) : CUPTI_NOT_INITIALIZED;
}

#define WRAPPER(symbol)                                                                            \
    EXPORTED int symbol(WORD_PARAMETERS(4));                                                       \
    int symbol(WORD_PARAMETERS(4))                                                                 \
    {                                                                                              \
        return pass_on(__builtin_return_address(0), INDEX_##symbol, WORD_ARRAY(4));                \
    }
FUNCTIONS(WRAPPER)
