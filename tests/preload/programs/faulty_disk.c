/* A disk that holds DISK_BYTES of a trace, or takes DISK_WRITE_MS of the profiled program's time
 * for each write. It aborts the program
 * once the CSV files in the current folder come to more than DISK_MOST_IN_FOLDER. Only the
 * profiler's own file thread meets it. */
#include "preload/base/clock.h"

#include <dirent.h>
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

ssize_t write(int fd, const void *buf, size_t n)
{
    struct stat status;
    if (fd <= STDERR_FILENO || !is_file_thread() || fstat(fd, &status) != 0)
        return syscall(SYS_write, fd, buf, n);
    int64_t until_ns = now_ns() + setting("DISK_WRITE_MS", 0) * MS;
    while (now_ns() < until_ns)
        poll(NULL, 0, 1);
    int64_t most = setting("DISK_MOST_IN_FOLDER", 0);
    if (most && bytes_in_folder() + (int64_t)n > most)
        abort();
    int64_t room = setting("DISK_BYTES", INT64_MAX) - status.st_size;
    if (room > 0)
        return syscall(SYS_write, fd, buf, min_ns((int64_t)n, room));
    errno = ENOSPC;
    return -1;
}
