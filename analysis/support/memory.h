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
void *allocate_array(size_t count, size_t item_bytes) __attribute__((returns_nonnull)); /* zeroed */
char *copy_text(const char *text) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *vformat_text(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Gives an array with room for one more than its `count` items. It starts as NULL, and must only
 * ever grow through this. Counts stay below UINT32_MAX. */
void *make_room(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));

/* qsort, but the array may be NULL if it is empty. */
void sort_array(void *items, size_t count, size_t item_bytes,
                int (*compare)(const void *, const void *));

/* Appends to a text that is on the heap. */
void append_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
