#include "analysis/support/memory.h"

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
