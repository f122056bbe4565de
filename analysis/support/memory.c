#include "analysis/support/memory.h"

#include "analysis/support/progress.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int exit_status = EXIT_FAILURE;

void memory_set_exit_status(int status)
{
    exit_status = status;
}

void memory_exhausted(void)
{
    progress_erase();
    fputs("syncprof: out of memory\n", stderr);
    exit(exit_status);
}

static void *checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

void *allocate_zeroed(size_t bytes)
{
    return checked(calloc(1, bytes));
}

char *copy_text(const char *text)
{
    return checked(strdup(text));
}

char *vformat_text(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = vformat_text(format, arguments);
    va_end(arguments);
    return text;
}

void *allocate_array(size_t count, size_t item_bytes)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count ? count : 1, item_bytes, &bytes))
        memory_exhausted();
    return allocate_zeroed(bytes);
}

void *make_room(void *items, size_t count, size_t item_bytes)
{
    bool is_full = !(count & (count - 1)); /* the room is always a power of two */
    if (items && !is_full)
        return items;
    items = count <= INT32_MAX ? reallocarray(items, count ? 2 * count : 1, item_bytes) : NULL;
    if (!items)
        memory_exhausted();
    return items;
}

void sort_array(void *items, size_t count, size_t item_bytes,
                int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_bytes, compare);
}

void append_text(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *tail = vformat_text(format, arguments);
    va_end(arguments);
    char *whole = format_text("%s%s", *text, tail);
    free(tail);
    free(*text);
    *text = whole;
}
