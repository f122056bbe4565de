#include "preload/base/message.h"

#include "preload/base/file_identity.h"
#include "preload/base/no_cancel.h"
#include "preload/base/origin.h"
#include "preload/base/tuning.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A closed pipe on stderr must not kill a program that never writes there itself. */
static void write_without_sigpipe(const char *line, size_t length)
{
    sigset_t pipe_only;
    sigset_t previous;
    sigset_t pending;
    sigemptyset(&pipe_only);
    sigaddset(&pipe_only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_only, &previous);
    sigpending(&pending);
    if (write(STDERR_FILENO, line, length) < 0 && errno == EPIPE && !sigismember(&pending, SIGPIPE))
        sigtimedwait(&pipe_only, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

/* A program that closes stderr may get descriptor 2 back for its data. */
static bool is_programs_own_file(void)
{
    struct stat status;
    return fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
           !is_open_as(STDERR_FILENO, &origin.standard_error);
}

/* A pipe that no one reads must hold up neither the trace nor an exit. */
static bool has_room(void)
{
    static atomic_bool was_full;
    struct pollfd wanted = {.fd = STDERR_FILENO, .events = POLLOUT};
    bool is_full = poll(&wanted, 1, was_full ? 0 : (int)(MESSAGE_DEADLINE_NS / MS)) == 0;
    was_full = is_full;
    return !is_full;
}

void message(const char *format, ...)
{
    int saved_errno = errno;
    char line[PATH_MAX + 256] = "syncprof: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    for (; line[length]; length++) {
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    }
    line[length++] = '\n';
    origin_note();
    int cancelling = no_cancel_begin();
    if (!is_programs_own_file() && has_room())
        write_without_sigpipe(line, length);
    no_cancel_end(cancelling);
    errno = saved_errno;
}
