/* The fake driver's side of every hooked function, and its cuGetProcAddress. The list is the
 * preload's own; test_hook_table.py holds that against the CUDA headers. */
#include "tests/fake/device.h"

#include <errno.h>
#include <string.h>

/* The next call to `echo_wanted` whose first word is `echo_first` is not modelled. It is noted
 * here, and returns `echo_result`. */
char echo_wanted[64];
word echo_first;
word echo_words[WORD_COUNT];
int echo_result;

enum {
    VARIANT_PLAIN,
    VARIANT_PER_THREAD,
    VARIANT_32_BIT
};

static int resolve(const word *w);

static int enter(const char *symbol, const char *function, const struct model **model,
                 const struct fake_call *call)
{
    const word *w = call->w;
    if (strcmp(function, "cuGetProcAddress") == 0)
        return resolve(w);
    if (w[0] != echo_first || strcmp(symbol, echo_wanted) != 0)
        return model_call(function, model, call);
    memcpy(echo_words, w, sizeof echo_words);
    echo_wanted[0] = '\0';
    errno = EDOM;
    return echo_result;
}

#define ENTRY(symbol, function, since, variant, class, ...)                                        \
    int symbol(WORD_PARAMETERS(COUNT_OF(__VA_ARGS__)));                                            \
    int symbol(WORD_PARAMETERS(COUNT_OF(__VA_ARGS__)))                                             \
    {                                                                                              \
        static const struct model *model;                                                          \
        const word *w = WORD_ARRAY(COUNT_OF(__VA_ARGS__));                                         \
        return enter(#symbol, #function, &model,                                                   \
                     &(struct fake_call){w, (variant) == VARIANT_PER_THREAD, since});              \
    }
#include "preload/hooks/each_driver_hook.h"

void *const own_cuLaunchKernel = (void *)cuLaunchKernel;

/* What a future CUDA might return for cuStreamSynchronize. */
static int changed_in_version_14(void)
{
    return 14;
}

static int resolve(const word *w)
{
    static const struct {
        const char *function;
        int since, variant;
        void *code;
    } entries[] = {
#define ENTRY(symbol, function, since, variant, ...) {#function, since, variant, (void *)(symbol)},
#include "preload/hooks/each_driver_hook.h"
    };
    const char *name = (const char *)w[0];
    void **code = (void **)w[1];
    int version = (int)w[2];
    int best = -1;
    *code = NULL;
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        bool per_thread = entries[i].variant == VARIANT_PER_THREAD;
        int rank = entries[i].since * 2 + per_thread;
        if (strcmp(entries[i].function, name) == 0 && entries[i].since <= version &&
            (!per_thread || (w[3] & 2)) && rank > best) {
            best = rank;
            *code = entries[i].code;
        }
    }
    if (version >= 14000 && strcmp(name, "cuStreamSynchronize") == 0)
        *code = (void *)changed_in_version_14;
    return *code ? 0 : NOT_FOUND;
}
