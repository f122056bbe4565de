#include "preload/hooks/resolver.h"

#include "format/known_version.h"
#include "preload/base/message.h"
#include "preload/hooks/driver_wrappers.h"

#include <errno.h>
#include <stdatomic.h>

#define PER_THREAD_DEFAULT_STREAM 2

enum {
    NAME,
    RESULT,
    VERSION,
    FLAGS
};

/* A newer CUDA may have changed the arguments. It has not if our version gets the same code. */
static bool is_known_code(cuda_function *resolver, const word *arguments, const void *code)
{
    void *known = NULL;
    word question[WORD_COUNT] = {[NAME] = arguments[NAME],
                                 [RESULT] = (word)&known,
                                 [VERSION] = KNOWN_CUDA_VERSION,
                                 [FLAGS] = arguments[FLAGS]};
    return forward(resolver, question) == 0 && known == code;
}

static void warn_of_new_version(const char *name, int version)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        message("CUDA %d.%d has a new version of %s, which will not be traced", CUDA_MAJOR(version),
                CUDA_MINOR(version), name);
}

int resolve_and_wrap(cuda_function *resolver, const word *arguments)
{
    int result = forward(resolver, arguments);
    const char *name = (const char *)arguments[NAME];
    void **code = (void **)arguments[RESULT];
    if (result != 0 || !name || !code || !*code)
        return result;
    int version = (int)arguments[VERSION];
    const struct hook *hook =
        hook_for_request(name, version, arguments[FLAGS] & PER_THREAD_DEFAULT_STREAM);
    if (!hook)
        return result;
    int saved_errno = errno;
    if (version <= KNOWN_CUDA_VERSION || is_known_code(resolver, arguments, *code))
        *code = wrapper_for(hook, *code);
    else
        warn_of_new_version(name, version);
    errno = saved_errno;
    return result;
}
