#include "analysis/support/output.h"

#include "analysis/support/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
