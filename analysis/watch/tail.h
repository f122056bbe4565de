/* Gives the whole rows of one growing file, plain or gzip, as the library writes it. It takes no
 * lock, and has the file open only from tail_open to tail_close, so a deleted part frees its room.
 */
#ifndef SYNCPROF_WATCH_TAIL_H
#define SYNCPROF_WATCH_TAIL_H

#include "analysis/input/row.h"

enum tail_result {
    TAIL_ROW,
    TAIL_WAITS,     /* for more to be written */
    TAIL_DAMAGED,   /* something was left out, for the reason in the problem */
    TAIL_NOT_OURS,  /* it does not start with the library's header */
    TAIL_UNREADABLE /* with the problem set */
};

/* Both last until the next read of any tail. */
struct tail_row {
    struct row row;
    const char *text; /* as it was written, with its line feed */
    size_t bytes;
};

struct tail;

struct tail *tail_new(void);
void tail_free(struct tail *tail);

/* It reads on from where it was, up to `size`. */
bool tail_open(struct tail *tail, const char *path, int64_t size, struct problem *problem);
enum tail_result tail_next(struct tail *tail, struct tail_row *next, struct problem *problem);
void tail_close(struct tail *tail);

/* In the file. */
int64_t tail_offset(const struct tail *tail);
/* Of text, once unpacked: what it has read, and about how much so many bytes of the file hold. */
int64_t tail_text_bytes(const struct tail *tail);
int64_t tail_unpacked(const struct tail *tail, int64_t file_bytes);

/* Skips to a row that has about so much text after it. False if that is not ahead, or if the file
 * is a gzip with no sign of a second member. */
bool tail_skip(struct tail *tail, int64_t left_bytes);

#endif
