/* The functions that the program calls in place of a shared cudart's.
 *
 * Each is exported once for each cudart, under that cudart's symbol version. The loader then tells
 * us which one the caller was linked against, binds no other cudart's callers to us, and hides the
 * names from dlsym. */
#include "preload/hooks/hook_table.h"
#include "preload/hooks/next_definition.h"
#include "preload/hooks/runtime_call.h"

#define HOOK(function, twin, kind) ALIAS(function, function, twin, kind)
#define ALIAS(symbol, function, twin, kind) WITH_TWIN_##twin(symbol, #function, KIND_##kind, false)
#define QUERY(function, twin) WITH_TWIN_##twin(function, #function, KIND_SYNC, true)

#define WITH_TWIN_NONE(symbol, ...) ENTRY(symbol, 12, __VA_ARGS__) ENTRY(symbol, 13, __VA_ARGS__)
#define WITH_TWIN_PTDS(symbol, ...)                                                                \
    WITH_TWIN_NONE(symbol, __VA_ARGS__) WITH_TWIN_NONE(symbol##_ptds, __VA_ARGS__)
#define WITH_TWIN_PTSZ(symbol, ...)                                                                \
    WITH_TWIN_NONE(symbol, __VA_ARGS__) WITH_TWIN_NONE(symbol##_ptsz, __VA_ARGS__)

enum {
    LAST_DRIVER_SLOT = HOOK_COUNT - 1,
#define ENTRY(symbol, major, ...) SLOT_##major##_##symbol,
#include "preload/hooks/runtime_hooks.def"
#undef ENTRY
    SLOTS_USED
};
_Static_assert(SLOTS_USED <= DEFINITION_SLOTS, "raise DEFINITION_SLOTS");

#define ENTRY(symbol, major, ...)                                                                  \
    EXPORTED cuda_function runtime_##major##_##symbol;                                             \
    int runtime_##major##_##symbol(WORD_PARAMETERS)                                                \
    {                                                                                              \
        static const struct runtime_hook hook = {__VA_ARGS__};                                     \
        cuda_function *real =                                                                      \
            next_definition(__builtin_return_address(0), SLOT_##major##_##symbol, #symbol,         \
                            "libcudart.so." #major);                                               \
        return real ? runtime_intercept(&hook, real, WORD_ARRAY) : ERROR_NO_SUCH_FUNCTION;         \
    }                                                                                              \
    __asm__(".symver runtime_" #major "_" #symbol ", " #symbol "@libcudart.so." #major);
#include "preload/hooks/runtime_hooks.def"
