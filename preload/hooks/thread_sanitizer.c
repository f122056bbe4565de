/* In a program built with TSan, our calls of memcpy are seen but not the atomics that order them.
 * Its reports of those would be false, and would change the program's exit status. */
#include "preload/hooks/forward.h"

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define IS_INSTRUMENTED
#endif
#endif

#if !defined(IS_INSTRUMENTED) && !defined(__SANITIZE_THREAD__)
EXPORTED const char *default_suppressions(void) __asm__("__tsan_default_suppressions");

const char *default_suppressions(void)
{
    return "race:libsyncprof.so\n";
}
#endif
