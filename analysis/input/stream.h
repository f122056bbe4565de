/* The bytes of a file, a pipe or standard input, unpacked if they are gzip. Shows the progress. */
#ifndef SYNCPROF_INPUT_STREAM_H
#define SYNCPROF_INPUT_STREAM_H

#include "analysis/support/message.h"

#include <sys/types.h>

/* Small enough to stay in the processor's cache between being read and being split. */
#define CHUNK_BYTES ((size_t)64 << 10)

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct input;

/* FILE#PID is one of the processes in a file, unless a file has that name. */
#define PROCESS_MARK '#'
/* The caller frees it. `pid` is UNMEASURED if the path has none. */
char *input_file_of(const char *path, int64_t *pid);

/* Whether it is a regular file, and so unlike a pipe loses nothing by being read. */
bool input_can_be_read_again(const char *path);

/* `-` is standard input. NULL, with the problem set, if the file cannot be opened. */
struct input *input_open(const char *path, struct problem *problem);

/* Before the first read: shows the first CHUNK_BYTES, or all if there are fewer, and leaves them to
 * be read. Gives their length; or -1, with the problem set. */
ssize_t input_peek(struct input *input, const char **head, struct problem *problem);

/* Gives `room` bytes unless the file ends first; or -1, with the problem set. */
ssize_t input_read(struct input *input, char *to, size_t room, struct problem *problem);

/* input_read does this itself on the main thread, which may call this while another reads. */
void input_show_progress(const struct input *input);

/* The size of a regular file, packed or not; or 0. */
int64_t input_file_bytes(const struct input *input);

/* The size of a regular file that was opened by name and is not gzip; or 0. */
int64_t input_plain_bytes(const struct input *input);

/* After the end: whether it came in the middle of a gzip stream. */
bool input_is_cut(const struct input *input);

/* Damage to a gzip can garble the text well before its checksum shows that. This reads on for a
 * while, and if it finds damage, puts that in the place of the problem's cause. */
void input_blame(struct input *input, struct problem *problem);

/* Also erases the line of progress. */
void input_close(struct input *input);

#endif
