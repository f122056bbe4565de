/* The parts that --keep writes, read as one trace. Only rows.c uses this. See
 * docs/reference/inputs.md.
 *
 *     gather.c   which files are parts of one process
 *     join.c     their rows, as if they had been written to one file
 */
#ifndef SYNCPROF_PARTS_PARTS_H
#define SYNCPROF_PARTS_PARTS_H

#include "analysis/input/rows.h"

/* As rows_read, for one file of our format. */
typedef bool file_reader(const char *path, row_taker *take, void *context, struct ending *ending,
                         struct problem *problem);

/* Those of one process, by number. */
struct part_set {
    struct part_file {
        char *path;
        int64_t number;
    } * files;
    size_t count;
};

/* Does rows_gather_parts. No other thread may be reading rows meanwhile. */
void parts_gather(char *const *paths, size_t count, file_reader *read, path_taker *add,
                  void *context);
/* The set that was last given this name; or NULL. */
const struct part_set *parts_named(const char *name);

bool parts_read(const struct part_set *set, file_reader *read, row_taker *take, void *context,
                struct ending *ending, struct problem *problem);

#endif
