#include "analysis/support/progress.h"

#include "analysis/support/measure.h"
#include "analysis/support/memory.h"
#include "analysis/support/units.h"
#include "analysis/support/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

/* A shorter wait needs no explaining. */
#define QUIET_NS SECOND
#define REDRAW_NS (100 * MS)
#define USUAL_COLUMNS 80

static int64_t began_ns = UNMEASURED, drawn_ns;
static int drawn_columns;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* A job in the background would write over what the user is typing. */
static bool is_watched(void)
{
    if (!isatty(STDERR_FILENO))
        return false;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

/* A line that wraps cannot be erased, and some terminals wrap on reaching the last column. */
static size_t usable_columns(void)
{
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return (size_t)(known ? size.ws_col : USUAL_COLUMNS) - 1;
}

static void draw(const char *name, const char *amount)
{
    char *printable = utf8_printable(name);
    char *line = format_text("syncprof: read %s of %s", amount, printable);
    line[utf8_fit(line, usable_columns())] = '\0';
    int columns = (int)utf8_width(line);
    if (columns < drawn_columns)
        progress_erase();
    fprintf(stderr, "\r%s", line);
    drawn_columns = columns;
    free(line);
    free(printable);
}

void progress_show(const char *name, int64_t done_bytes, int64_t total_bytes)
{
    memory_set_subject(name);
    int64_t time_ns = now_ns();
    if (began_ns == UNMEASURED)
        began_ns = time_ns;
    bool is_fresh = drawn_columns && time_ns - drawn_ns < REDRAW_NS;
    if (time_ns - began_ns < QUIET_NS || is_fresh || !is_watched())
        return;
    /* A trace that is still being written outgrows its size. */
    struct figure amount =
        done_bytes <= total_bytes ? units_share(done_bytes, total_bytes) : units_bytes(done_bytes);
    draw(name, amount.text);
    drawn_ns = time_ns;
}

void progress_erase(void)
{
    if (drawn_columns)
        fprintf(stderr, "\r%*s\r", drawn_columns, "");
    drawn_columns = 0;
}
