#include "analysis/support/message.h"

#include "analysis/support/memory.h"
#include "analysis/support/progress.h"
#include "analysis/support/utf8.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = vformat_text(format, arguments);
    va_end(arguments);

    char *printable = utf8_printable(text);
    progress_erase();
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

bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *input_name(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

void problem_print(const struct problem *problem, const char *path)
{
    if (problem->line)
        message("%s:%" PRId64 ": %s", input_name(path), problem->line, problem->cause);
    else
        message("%s: %s", input_name(path), problem->cause);
}
