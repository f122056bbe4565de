/* The trace's bytes on their way to disk. Writer only, unless it says otherwise. */
#ifndef SYNCPROF_TRACE_FILE_H
#define SYNCPROF_TRACE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The number of the part that rows now go to: 1 if there are no parts. */
extern long trace_file_part;

/* Also writes what has been appended so far, and the rows that `end_opening` adds once the file is
 * known. Says why on stderr if it cannot be opened. */
bool trace_file_open(void (*end_opening)(void));
/* Within a draft, which they make final. The rows between the two are the first of the next part.
 * Each is false after a failure, which leaves the old part as the trace's last. */
bool trace_file_end_part(void);
bool trace_file_open_part(void);
void trace_file_close(void);
/* For trace_file_name, since rank 0 may have moved the file. */
void trace_file_find_name(void);

void trace_file_append(const char *bytes, size_t length);
/* Or write a few bytes in place, and then say where they end. */
char *trace_file_room(size_t length);
void trace_file_filled_to(const char *end);
/* The file is written at the ends of rows, so that a killed process leaves whole ones. */
void trace_file_end_row(bool is_call);
/* False once a write has failed. Rows are then only counted. */
bool trace_file_flush(void);
/* What follows, until the next write, is not compressed: see format/gzip_member.h. */
void trace_file_keep_legible(void);

/* Of all parts, even deleted ones. The first adds what is not yet written, before compression. */
int64_t trace_file_bytes(void);
int64_t trace_file_written_bytes(void);
/* Between rows, since it may write them to find out. */
bool trace_file_would_reach(int64_t bytes);
/* As far as it is known. 0 if no part can follow this one. */
int64_t trace_file_part_bytes(void);

/* Rows that are added after the first of these are taken out of the file again by the second.
 * The first is false if they could not be. */
bool trace_file_begin_draft(void);
void trace_file_withdraw_draft(void);

/* The error of the write that failed, or 0. */
int trace_file_error(void);
/* After one has: the calls whose rows are not in the file. */
uint64_t trace_file_lost_calls(void);
/* Also after: the rows that `write_rows` adds take the place of the file's last ones, since there
 * may be no room for more. They must come to under LAST_WORDS_BYTES. False if that fails too. */
bool trace_file_write_last_words(void (*write_rows)(void));

/* Any thread. */

/* True if one write has been under way for long. */
bool trace_file_is_stalled(void);
/* As the user would type it from the folder that the program started in, with a * for
 * a part's number. */
const char *trace_file_name(void);

#endif
