/* Whether the library itself is built with TSan, as it is for the tests. */
#ifndef SYNCPROF_INSTRUMENTED_H
#define SYNCPROF_INSTRUMENTED_H

#if defined(__SANITIZE_THREAD__)
#define IS_INSTRUMENTED 1
#elif defined(__has_feature)
#define IS_INSTRUMENTED __has_feature(thread_sanitizer)
#else
#define IS_INSTRUMENTED 0
#endif

#endif
