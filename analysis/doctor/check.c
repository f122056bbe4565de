#include "analysis/doctor/check.h"

#include "analysis/support/memory.h"

#include <stdlib.h>

struct check check_passed(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct check check = {.grade = GRADE_OK, .text = vformat_text(format, arguments)};
    va_end(arguments);
    return check;
}

struct check check_found(enum grade grade, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct check check = {grade, vformat_text(format, arguments), remedy};
    va_end(arguments);
    return check;
}

char *check_into_line(struct check check)
{
    if (check.remedy)
        append_text(&check.text, ". %s", check.remedy);
    return check.text;
}
