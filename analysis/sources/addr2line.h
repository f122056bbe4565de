/* Asks addr2line, as a child process, what is at some addresses of one module. */
#ifndef SYNCPROF_SOURCES_ADDR2LINE_H
#define SYNCPROF_SOURCES_ADDR2LINE_H

#include "analysis/sources/module_file.h"
#include "analysis/support/map.h"

/* Unknown text is "". */
struct location {
    const char *function, *path;
    int64_t line; /* or 0 */
};

/* The key of a map of these is `offset`. */
struct address {
    uint64_t offset;
    bool is_code;
    uint64_t callee;            /* see module_file_callee */
    struct location *locations; /* innermost first: each is inlined into the next */
    size_t count;
    char *mended_path; /* the first location's, if that has been replaced; on the heap */
};

/* Fills in each address's locations, which the caller frees. Their text lies in `*output`, which
 * the caller frees too. */
enum obstacle addr2line(const struct module_file *file, struct map *addresses, int64_t deadline_ms,
                        char **output);

#endif
