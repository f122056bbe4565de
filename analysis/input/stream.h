/* The bytes of a file, a pipe or standard input, unpacked if they are gzip. Shows the progress. */
#ifndef SYNCPROF_INPUT_STREAM_H
#define SYNCPROF_INPUT_STREAM_H

#include "analysis/support/message.h"

#include <sys/types.h>

/* Small enough to stay in the processor's cache between being read and being split. */
#define CHUNK_BYTES ((size_t)64 << 10)

struct input;

/* Whether it is a regular file, and so unlike a pipe loses nothing by being read. */
bool input_can_be_read_again(const char *path);

/* `-` is standard input. NULL, with the problem set, if the file cannot be opened. */
struct input *input_open(const char *path, struct problem *problem);

/* Gives `room` bytes unless the file ends first; or -1, with the problem set. */
ssize_t input_read(struct input *input, char *to, size_t room, struct problem *problem);

/* After the end: whether it came in the middle of a gzip stream. */
bool input_is_cut(const struct input *input);

/* Damage to a gzip can garble the text well before its checksum shows that. This reads on for a
 * while, and if it finds damage, puts that in the place of the problem's cause. */
void input_blame(struct input *input, struct problem *problem);

void input_close(struct input *input);

#endif
