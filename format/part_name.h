/* The names of a trace's parts: the third of t.csv.gz is t.part000003.csv.gz. A name is only a
 * hint. What makes a file a part is its `part` row. */
#ifndef SYNCPROF_FORMAT_PART_NAME_H
#define SYNCPROF_FORMAT_PART_NAME_H

#include "format/trace_name.h"

#include <stdlib.h>

#define PART_MARK ".part"
/* At least, so that the names of a long run sort as text. */
#define PART_DIGITS 6
#define PART_MOST_DIGITS 18

/* `number` counts from 1. False if the name is too long. */
static inline bool part_name_make(char path[PATH_MAX], const char *whole, long number)
{
    const char *extension = trace_name_extension(whole);
    return snprintf(path, PATH_MAX, "%.*s" PART_MARK "%0*ld%s", (int)(extension - whole), whole,
                    PART_DIGITS, number, extension) < PATH_MAX;
}

/* The number in a part's name, or 0 for any other name. Unless `whole` is NULL, it gets the name
 * without the number: that of the trace, which all its parts share. */
static inline long part_name_parse(const char *path, char whole[PATH_MAX])
{
    const char *mark = NULL, *rest = "";
    for (const char *at = basename(path); *at && (at = strstr(at + 1, PART_MARK));) {
        const char *digits = at + strlen(PART_MARK);
        size_t count = strspn(digits, "0123456789");
        if (count >= PART_DIGITS && count <= PART_MOST_DIGITS && strchr(".", digits[count]))
            mark = at, rest = digits + count;
    }
    long number = mark ? strtol(mark + strlen(PART_MARK), NULL, 10) : 0;
    if (whole)
        snprintf(whole, PATH_MAX, "%.*s%s", number ? (int)(mark - path) : (int)strlen(path), path,
                 number ? rest : "");
    return number;
}

/* As trace_name_vary, and a part stays a part: t.part000003.csv becomes t.<pid>.part000003.csv. */
static inline bool part_name_vary(char path[PATH_MAX], const char *wanted, long pid, int attempt)
{
    char varied[PATH_MAX];
    long number = part_name_parse(wanted, path);
    return number
               ? trace_name_vary(varied, path, pid, attempt) && part_name_make(path, varied, number)
               : trace_name_vary(path, wanted, pid, attempt);
}

#endif
