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
