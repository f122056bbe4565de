/* pack BYTES <TEXT >GZIP
 *
 * Compresses as the preload does, with a member for every so many bytes. Prints the CPU time that
 * this took, in nanoseconds, on stderr. */
#include "preload/base/tuning.h"
#include "preload/writer/file/gzip.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int main(int count, char **arguments)
{
    size_t most = count == 2 ? strtoul(arguments[1], NULL, 10) : 0;
    if (!most || most > FILE_BUFFER_BYTES)
        errx(2, "usage: pack BYTES <TEXT >GZIP");
    char *buffer = malloc(most);
    int64_t took_ns = 0;
    for (size_t length; buffer && (length = fread(buffer, 1, most, stdin));) {
        /* At the very end, so that ASan sees any read past it. */
        const char *text = memmove(buffer + most - length, buffer, length);
        took_ns -= cpu_ns();
        struct bytes packed = gzip_pack((struct bytes){text, length}, length);
        took_ns += cpu_ns();
        fwrite(packed.start, 1, packed.length, stdout);
    }
    free(buffer);
    fprintf(stderr, "%" PRId64 "\n", took_ns);
    return 0;
}
