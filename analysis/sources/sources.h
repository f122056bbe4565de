/* Turns the `site` cells of one trace into places in the user's source. */
#ifndef SYNCPROF_SOURCES_SOURCES_H
#define SYNCPROF_SOURCES_SOURCES_H

#include "analysis/input/row.h"

#include <string.h>

/* Absent text is "". It lasts until sources_free. */
struct source {
    const char *label;    /* `train.py:42`; else function, or module and offset. Never empty */
    const char *function; /* that holds the line */
    const char *path;     /* of the source file, as it was on the machine that had it */
    int64_t line;         /* or 0 */
    bool in_library;      /* no code of the user's was found, so this is a library's */
};

/* Python's `<module>` says nothing, and nor does what a C++ lambda goes by. */
static inline bool is_worth_naming(const char *function)
{
    return *function && *function != '<' &&
           strncmp(function, "operator()", strlen("operator()")) != 0 &&
           strncmp(function, "std::", strlen("std::")) != 0;
}

struct sources;

struct sources *sources_new(void);
/* Takes every meta row, in any order, and keeps those about sites. */
void sources_add_meta(struct sources *sources, const struct row *row);
/* Once, after the last meta row: fills `found[i]` for each of `cells`. Gives a sentence, which the
 * caller frees, on why some have no line and what to do about it; or NULL. */
char *sources_resolve(struct sources *sources, const char *const *cells, size_t count,
                      struct source *found);

struct code_address {
    uint64_t module, offset; /* as in a `frames` key */
    uint32_t index;          /* for the caller's use */
    char *name;              /* set it to NULL; the caller frees it */
};

/* Sorts them, and gives each the name of its function if the module's file is here and unchanged,
 * and otherwise one like `libx.so+0x1a2b`. */
void sources_name_code(const struct sources *sources, struct code_address *addresses, size_t count);
/* "" if the trace does not have it. */
const char *sources_module_path(const struct sources *sources, uint64_t module);
void sources_free(struct sources *sources);

/* Writes what can be resolved now into the trace at `path`, ahead of its `end` row, so that it
 * outlives the program's files. True if it added any. A trace that is cut short, still being
 * written, or that cannot grow or would pass its cap, is left as it was. */
bool sources_store(const char *path);

#endif
