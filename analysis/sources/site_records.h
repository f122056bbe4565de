/* What a trace's meta rows say about its sites. Only for this folder. */
#ifndef SYNCPROF_SOURCES_SITE_RECORDS_H
#define SYNCPROF_SOURCES_SITE_RECORDS_H

#include "analysis/sources/module_file.h"
#include "analysis/sources/sources.h"
#include "analysis/support/map.h"

/* Text is on the heap, and never NULL. */
struct site_record {
    char *cell;
    char *frames; /* of a native site, as in its row */
    char *path, *function, *label;
    int64_t line;
    bool in_library, reads_clock;
    bool is_stored; /* by a `source` row */
    bool is_wanted; /* by the caller of sources_resolve */
    enum obstacle obstacle;
    const char *obstacle_path;
};

struct module_record {
    struct module_identity identity;
    enum obstacle obstacle;
    bool has_symbols;
    struct map addresses;
    char *answers;
};

struct sources {
    struct map sites;   /* by cell */
    struct map modules; /* by number, a uint64_t */
    struct map kernels; /* mangled names, as both key and record */
};

/* Takes the meta row of the key `name`. */
void site_records_add(struct sources *sources, const char *name, const char *detail);
/* Adds a record if the trace has none. */
struct site_record *site_records_obtain(struct sources *sources, const char *cell);

/* Whether it is a native site of the user's with no stored place. */
bool site_needs_resolving(const struct site_record *site);
/* Takes copies. */
void site_set_place(struct site_record *site, const char *path, int64_t line, const char *function);

#endif
