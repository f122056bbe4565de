/* The trace's bytes on their way to disk. Writer only, but for opening and abandoning. */
#ifndef SYNCPROF_TRACE_FILE_H
#define SYNCPROF_TRACE_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Says why on stderr if it fails. */
bool trace_file_open(void);
/* In the child of a fork. */
void trace_file_abandon(void);

void trace_file_append(const char *bytes, size_t length);
/* Or write a few bytes in place, and then say where they end. */
char *trace_file_room(size_t length);
void trace_file_filled_to(const char *end);
/* The file is written at the ends of rows, so that a killed process leaves whole ones. */
void trace_file_end_row(void);
/* False once a write has failed; that was reported, and nothing more is written. */
bool trace_file_flush(void);

/* As the user would type it from the folder that the program started in. */
const char *trace_file_name(void);
int trace_file_pid(void);

#endif
