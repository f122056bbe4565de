/* Turns UTF-16 and UTF-32 into UTF-8. Any other bytes pass through as they are. */
#ifndef SYNCPROF_SPREADSHEETS_DECODER_H
#define SYNCPROF_SPREADSHEETS_DECODER_H

#include "analysis/input/stream.h"

struct decoder;

/* The input must outlive it. */
struct decoder *decoder_open(struct input *input);

/* Gives up to CHUNK_BYTES, 0 at the end, or -1 with the problem set. The text before a broken
 * character is given first, so that the caller can say which `line` has it. */
ssize_t decoder_read(struct decoder *decoder, char *to, int64_t line, struct problem *problem);

/* After the end: whether it came in the middle of a character or of a gzip stream. */
bool decoder_is_cut(const struct decoder *decoder);

void decoder_close(struct decoder *decoder);

#endif
