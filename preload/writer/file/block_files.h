/* The files of blocks, each by its place in an audience. Writer only. */
#ifndef SYNCPROF_BLOCK_FILES_H
#define SYNCPROF_BLOCK_FILES_H

#include <stddef.h>
#include <stdint.h>

/* The file exists already. `path` must last until it is closed. */
void block_file_open(int place, const char *path);
void block_files_append(uint32_t audience, const char *bytes, size_t length);
/* Counts a row that is not a meta row. */
void block_files_count_row(uint32_t audience);
int64_t block_file_rows(int place);
void block_files_flush(void);
/* Returns 0, or the error that cut it short. */
int block_file_close(int place);

#endif
