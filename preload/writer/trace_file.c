#include "preload/writer/trace_file.h"

#include "preload/base/file_identity.h"
#include "preload/base/message.h"
#include "preload/base/origin.h"
#include "preload/base/tuning.h"
#include "preload/writer/trace_name.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Out of the way of the numbers that the program would otherwise get, or picks for itself. */
#define LOWEST_DESCRIPTOR 700

static char path[PATH_MAX];
static int pid;
static int descriptor = -1;
static struct stat identity;
static bool failed;
static char buffer[FILE_BUFFER_BYTES];
static size_t buffered;

static void keep_descriptor(int opened)
{
    descriptor = fcntl(opened, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    if (descriptor < 0)
        descriptor = opened;
    else
        close(opened);
    fcntl(descriptor, F_SETFL, O_APPEND); /* and no longer O_NONBLOCK */
}

bool trace_file_open(void)
{
    pid = getpid();
    int opened = trace_name_claim(path);
    if (opened < 0) {
        message("cannot write %s: %s; the program runs without profiling", path, strerror(errno));
        return false;
    }
    fstat(opened, &identity);
    keep_descriptor(opened);
    return true;
}

void trace_file_abandon(void)
{
    if (is_open_as(descriptor, &identity))
        close(descriptor);
    descriptor = -1;
}

/* The program may have closed our descriptor, and have a file of its own under that number. */
static bool reopen_if_taken(void)
{
    if (is_open_as(descriptor, &identity))
        return true;
    int opened = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (opened < 0)
        return false;
    if (!is_open_as(opened, &identity)) {
        close(opened);
        errno = ESTALE;
        return false;
    }
    flock(opened, LOCK_EX | LOCK_NB);
    keep_descriptor(opened);
    return true;
}

__attribute__((noinline)) bool trace_file_flush(void)
{
    for (size_t done = 0; done < buffered && !failed;) {
        ssize_t written =
            reopen_if_taken() ? write(descriptor, buffer + done, buffered - done) : -1;
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno != EINTR) {
            message("cannot write %s: %s; the trace stops here and the program runs on", path,
                    strerror(errno));
            failed = true;
        }
    }
    buffered = 0;
    return !failed;
}

void trace_file_append(const char *bytes, size_t length)
{
    for (size_t part; length; bytes += part, length -= part) {
        part = length < sizeof buffer ? length : sizeof buffer;
        trace_file_filled_to(mempcpy(trace_file_room(part), bytes, part));
    }
}

char *trace_file_room(size_t length)
{
    if (length > sizeof buffer - buffered)
        trace_file_flush();
    return buffer + buffered;
}

void trace_file_filled_to(const char *end)
{
    buffered = (size_t)(end - buffer);
}

void trace_file_end_row(void)
{
    if (buffered > sizeof buffer / 2)
        trace_file_flush();
}

const char *trace_file_name(void)
{
    size_t length = strlen(origin.folder);
    bool inside = length && strncmp(path, origin.folder, length) == 0 && path[length] == '/';
    return inside && path[length + 1] != '-' ? path + length + 1 : path;
}

int trace_file_pid(void)
{
    return pid;
}
