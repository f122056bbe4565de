#include "analysis/support/output.h"

#include "analysis/support/message.h"
#include "format/trace_name.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static void report_write_error(const char *path)
{
    message("cannot write %s: %s", path ? path : "standard output", strerror(errno));
}

FILE *output_open(const char *path)
{
    FILE *out = path ? fopen(path, "we") : stdout;
    if (!out)
        report_write_error(path);
    return out;
}

static ssize_t write_packed(void *file, const char *bytes, size_t count)
{
    return (ssize_t)gzfwrite(bytes, 1, count, file);
}

static int close_packed(void *file)
{
    return gzclose(file) == Z_OK ? 0 : EOF;
}

FILE *output_open_trace(const char *path)
{
    if (!path || !trace_name_is_compressed(path))
        return output_open(path);
    static const cookie_io_functions_t packing = {.write = write_packed, .close = close_packed};
    gzFile file = gzopen(path, "wb1e");
    FILE *out = file ? fopencookie(file, "w", packing) : NULL;
    if (!out)
        report_write_error(path);
    return out;
}

bool output_close(FILE *out, const char *path)
{
    bool written = fflush(out) == 0 && !ferror(out);
    /* A network file system may hold its error back until the close. */
    if (path && fclose(out) != 0)
        written = false;
    if (!written)
        report_write_error(path);
    return written;
}

bool output_wants_colour(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if ((no_colour && *no_colour) || (terminal && strcmp(terminal, "dumb") == 0))
        return false;
    return isatty(fileno(out));
}

bool is_our_own_output(const struct stat *file)
{
    struct stat output;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &output) == 0 && output.st_dev == file->st_dev &&
            output.st_ino == file->st_ino)
            return true;
    return false;
}
