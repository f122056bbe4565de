/* In a program built with TSan, our calls of memcpy are seen but not the atomics that order them.
 * Its reports of those would be false, and would change the program's exit status. */
#include "preload/base/instrumented.h"
#include "preload/hooks/forward.h"

#if !IS_INSTRUMENTED
EXPORTED const char *default_suppressions(void) __asm__("__tsan_default_suppressions");

const char *default_suppressions(void)
{
    return "race:libsyncprof.so\n";
}
#endif
