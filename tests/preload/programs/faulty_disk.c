/* A disk that only the profiler's own file thread meets.
 *
 * DISK_BYTES           how much of a trace it holds
 * DISK_WRITE_MS        how much of the profiled program's time each write takes
 * DISK_UNLINK_AFTER    a part is not deleted until this file exists
 * DISK_MOST_IN_FOLDER  it aborts the program if the current folder's CSV files would pass this
 * DISK_KILLS_AT_WRITE  it kills the program half-way through that write, counting from 1; and
 *                      likewise _RENAME and _UNLINK, before that call on a part */
#include "preload/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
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

static int64_t bytes_in_folder(void)
{
    int64_t bytes = 0;
    DIR *folder = opendir(".");
    struct stat status;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strstr(entry->d_name, ".csv") && stat(entry->d_name, &status) == 0)
            bytes += status.st_size;
    }
    if (folder)
        closedir(folder);
    return bytes;
}

/* Not by kill, which the profiler would hold up for its last rows. */
static void die(void)
{
    syscall(SYS_kill, getpid(), SIGKILL);
}

int rename(const char *old, const char *new)
{
    static int count;
    if (is_file_thread() && ++count == setting("DISK_KILLS_AT_RENAME", 0))
        die();
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int unlink(const char *name)
{
    static int count;
    bool is_part = is_file_thread() && strstr(name, ".part");
    if (is_part && ++count == setting("DISK_KILLS_AT_UNLINK", 0))
        die();
    for (const char *gate = getenv("DISK_UNLINK_AFTER"); is_part && gate && access(gate, F_OK);)
        poll(NULL, 0, 1);
    return unlinkat(AT_FDCWD, name, 0);
}

ssize_t write(int fd, const void *buf, size_t n)
{
    struct stat status;
    if (fd <= STDERR_FILENO || !is_file_thread() || fstat(fd, &status) != 0)
        return syscall(SYS_write, fd, buf, n);
    int64_t until_ns = now_ns() + setting("DISK_WRITE_MS", 0) * MS;
    while (now_ns() < until_ns)
        poll(NULL, 0, 1);
    static int count;
    if (++count == setting("DISK_KILLS_AT_WRITE", 0)) {
        syscall(SYS_write, fd, buf, n / 2);
        die();
    }
    int64_t most = setting("DISK_MOST_IN_FOLDER", 0);
    if (most && bytes_in_folder() + (int64_t)n > most)
        abort();
    int64_t room = setting("DISK_BYTES", INT64_MAX) - status.st_size;
    if (room > 0)
        return syscall(SYS_write, fd, buf, min_ns((int64_t)n, room));
    errno = ENOSPC;
    return -1;
}
