/* Allocation that cannot fail. Once memory is short, blocks come from temporary files (spill.h);
 * with no room there either, the command says so and exits. Any thread may call these.
 * Our own code may give any such block to free or realloc, but a library must not. */
#ifndef SYNCPROF_SUPPORT_MEMORY_H
#define SYNCPROF_SUPPORT_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#define CACHE_LINE_BYTES 64

/* Each verb has its own status for a failure. */
void memory_set_exit_status(int status);
/* The file that is being read, for the message. */
void memory_set_subject(const char *name);
_Noreturn void memory_exhausted(void);
/* From now on, large arrays go to files even while memory is plentiful. */
void memory_be_frugal(void);

/* The caller frees what these return. */
void *allocate_zeroed(size_t bytes) __attribute__((returns_nonnull));
void *allocate_array(size_t count, size_t item_bytes) __attribute__((returns_nonnull)); /* zeroed */
char *copy_text(const char *text) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *vformat_text(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* As reallocarray. */
void *resize_array(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));

/* Gives an array with room for one more than its `count` items. It starts as NULL, and must only
 * ever grow through this. Counts stay below UINT32_MAX. */
void *make_room(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));

/* As qsort, but stable, and quick on what is nearly in order. An empty array may be NULL. */
void sort_array(void *items, size_t count, size_t item_bytes,
                int (*compare)(const void *, const void *));

/* Appends to a text that is on the heap. */
void append_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
