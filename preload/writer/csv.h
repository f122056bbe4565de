/* Writes rows of the trace, cell by cell, in the order of the columns. Writer only. */
#ifndef SYNCPROF_CSV_H
#define SYNCPROF_CSV_H

#include "format/trace.h"

#include <stddef.h>
#include <stdint.h>

uint64_t csv_new_id(void);
void csv_header(void);

void csv_begin_row(uint64_t id, enum trace_kind kind);
void csv_end_row(void);
/* The rows so far, other than meta rows; and other than pending ones too. */
int64_t csv_counted_rows(void);
int64_t csv_final_rows(void);

/* Each skips any columns before its own. A NULL text or an UNKNOWN_NS leaves the cell empty. */
void csv_text(enum trace_column column, const char *text);
void csv_number(enum trace_column column, int64_t number);
void csv_count(enum trace_column column, uint64_t count);
void csv_time(enum trace_column column, int64_t monotonic_ns);

/* These add to a cell, after `separator` unless it is empty. Words need no quoting. */
void csv_add_word(enum trace_column column, char separator, const char *word);
void csv_add_count(enum trace_column column, char separator, uint64_t count);

void csv_tags(unsigned tags);

/* These add `key=value` to `detail`. A NULL word or a count of 0 adds nothing. */
void csv_detail_word(const char *key, const char *word);
void csv_detail_count(const char *key, uint64_t count);
void csv_detail_signed(const char *key, int64_t number);
void csv_detail_text(const char *key, const char *text);

/* Copies as many whole characters as fit, with U+FFFD for any byte that is not UTF-8. */
void csv_shorten(char *copy, size_t size, const char *text);

/* Quotes a text that many rows will have, once, so that it can be added as a word. */
#define CSV_PREPARED_BYTES(text_bytes) (3 * (size_t)(text_bytes) + 4)
void csv_prepare(char *cell, const char *text);

const char *csv_kind_name(enum trace_kind kind);

#endif
