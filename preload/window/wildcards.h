/* Matches a name as `report --range` does. fnmatch would go by the locale, and may allocate. */
#ifndef SYNCPROF_WILDCARDS_H
#define SYNCPROF_WILDCARDS_H

#include <stdbool.h>
#include <stddef.h>

/* `*` is any bytes, and `?` any one. */
static inline bool wildcards_match(const char *pattern, const char *name)
{
    const char *after_star = NULL, *swallowed = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            swallowed = name;
        } else if (*pattern == '?' || *pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++swallowed;
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return !*pattern;
}

#endif
