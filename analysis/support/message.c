#include "analysis/support/message.h"

#include "analysis/support/memory.h"
#include "analysis/support/utf8.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = vformat_text(format, arguments);
    va_end(arguments);

    char *printable = utf8_printable(text);
    fprintf(stderr, "syncprof: %s\n", printable);
    free(printable);
    free(text);
}

void problem_set(struct problem *problem, int64_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->cause, sizeof problem->cause, format, arguments);
    va_end(arguments);
    problem->line = line;
    problem->no_trace = false;
}

void problem_print(const struct problem *problem, const char *path)
{
    if (problem->line)
        message("%s:%" PRId64 ": %s", path, problem->line, problem->cause);
    else
        message("%s: %s", path, problem->cause);
}
