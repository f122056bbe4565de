/* Finds the traces that a command's operands stand for: files, `-`, and folders at any depth. */
#ifndef SYNCPROF_JOB_FOLDERS_H
#define SYNCPROF_JOB_FOLDERS_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, it is empty. */
struct trace_list {
    char **paths;
    size_t count;
    /* A folder's empty .csv, which is how a full disk leaves a trace; or NULL. */
    char *empty;
};

void trace_list_add(struct trace_list *list, const char *path);

/* Adds a folder's traces of our format in the order of their names, and says which of its tables
 * are not traces. If it cannot be searched, prints why and gives false. */
bool trace_list_add_folder(struct trace_list *list, const char *folder);

/* Puts one name in the place of each process's parts. See rows_gather_parts. */
void trace_list_join_parts(struct trace_list *list);

/* Does both for each operand, and takes other profilers' traces too. But a folder must have a
 * trace, no file may come twice, and `output`, unless it is NULL, may be no trace at all. */
bool trace_list_fill(struct trace_list *list, char *const *operands, size_t count,
                     const char *output);
void trace_list_release(struct trace_list *list);

/* False, with a message, if `output` is a trace, as after `-o *.csv`. It may be NULL. */
bool spares_other_traces(const char *output);

#endif
