/* Allocation that cannot fail: with no memory left, the command says so and exits. */
#ifndef SYNCPROF_SUPPORT_MEMORY_H
#define SYNCPROF_SUPPORT_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

/* Each verb has its own status for a failure. */
void memory_set_exit_status(int status);
_Noreturn void memory_exhausted(void);

/* The caller frees what these return. */
void *allocate_zeroed(size_t bytes) __attribute__((returns_nonnull));
char *copy_text(const char *text) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *vformat_text(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

#endif
