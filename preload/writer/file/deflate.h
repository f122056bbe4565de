/* Compresses rows, as RFC 1951 has it. The I/O thread. */
#ifndef SYNCPROF_DEFLATE_H
#define SYNCPROF_DEFLATE_H

#include <stddef.h>
#include <stdint.h>

/* It may spoil this many bytes past the ones that it gives. */
#define DEFLATE_SPARE_BYTES 1024

/* Makes a whole stream of up to FILE_BUFFER_BYTES of text, and returns its length; or 0 if that
 * would be no shorter. `packed` has room for `length` and the spare bytes. */
size_t deflate_rows(uint8_t *packed, const uint8_t *text, size_t length);

#endif
