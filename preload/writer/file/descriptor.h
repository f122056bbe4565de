/* The open trace file. The I/O thread, but for the last four.
 *
 * Where the kernel allows, that thread has a table of descriptors to itself, so the program can
 * neither see ours nor close it. Elsewhere each write first checks that it is still ours. */
#ifndef SYNCPROF_DESCRIPTOR_H
#define SYNCPROF_DESCRIPTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Says why on stderr if it fails. */
bool descriptor_open(void);
void descriptor_close(void);
bool descriptor_is_private(void);
/* Brings its path up to date if rank 0 has taken that name. False if it has neither name. */
bool descriptor_find_name(void);

/* Adds to `*written` what it did write. Returns 0, or the error: ENOENT if the file was deleted. */
int descriptor_append(const char *bytes, size_t length, int64_t *written);
/* Makes these the file's last bytes, from `offset` on, using the room that it has already. False
 * if it cannot, as for a pipe or a log that others write too. */
bool descriptor_rewrite_end(int64_t offset, const char *bytes, size_t length);
bool descriptor_can_rewrite(void);

/* Goes on in a new part, which has these bytes before it has its name. Returns 0; or the error, and
 * then this part is still the open one. */
int descriptor_next_part(int64_t ended_bytes, const char *bytes, size_t length);

/* In the child of a fork. */
void descriptor_abandon(void);
/* Any thread. True if stderr is a file that is, or may be, on the same disk. */
bool descriptor_shares_disk_with_stderr(void);
/* Any thread, once it has been opened. The title is its path, with a * for a part's number. */
bool descriptor_is_in_parts(void);
const char *descriptor_title(void);

#endif
