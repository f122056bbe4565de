/* A disk that holds DISK_BYTES of a trace, or takes DISK_WRITE_MS of the profiled program's time
 * for each write. Only the profiler's own file thread meets it. */
#include "preload/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_file_thread(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "syncprof-file") == 0;
}

static int64_t setting(const char *name, int64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    struct stat status;
    if (fd <= STDERR_FILENO || !is_file_thread() || fstat(fd, &status) != 0)
        return syscall(SYS_write, fd, buf, n);
    int64_t until_ns = now_ns() + setting("DISK_WRITE_MS", 0) * MS;
    while (now_ns() < until_ns)
        poll(NULL, 0, 1);
    int64_t room = setting("DISK_BYTES", INT64_MAX) - status.st_size;
    if (room > 0)
        return syscall(SYS_write, fd, buf, min_ns((int64_t)n, room));
    errno = ENOSPC;
    return -1;
}
