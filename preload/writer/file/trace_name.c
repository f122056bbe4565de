#include "preload/writer/file/trace_name.h"

#include "format/trace_name.h"
#include "preload/base/file_identity.h"
#include "preload/base/message.h"
#include "preload/base/origin.h"
#include "preload/base/settings.h"
#include "preload/writer/file/old_trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_ATTEMPTS 1000

static bool expand(char path[PATH_MAX], const char *pattern)
{
    FILE *out = fmemopen(path, PATH_MAX, "w");
    if (!out)
        return false;
    if (*pattern != '/' && *origin.folder)
        fprintf(out, "%s/", strcmp(origin.folder, "/") == 0 ? "" : origin.folder);
    if (!pattern_print(out, pattern, (struct trace_owner){settings.host, getpid(), settings.rank}))
        message("SYNCPROF_OUTPUT has a %% that is not %%p, %%h, %%r or %%%%; keeping it as it is");
    bool fits = fflush(out) == 0 && ftell(out) < PATH_MAX - 1;
    fclose(out);
    path[PATH_MAX - 1] = '\0';
    errno = ENAMETOOLONG;
    return fits;
}

/* O_NONBLOCK refuses a pipe with no reader. */
#define OPEN_FLAGS (O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

static bool must_be_kept(const char *path)
{
    if (old_file_is_trace(path))
        return old_trace_is_of_this_run(path);
    message(
        "%s is not a trace as the library writes one, so it is kept, and the trace gets another "
        "name",
        path);
    return true;
}

/* To the name that its process would have had if it had come second. Of several who try at once,
 * only one can link. */
static bool move_to_pid_name(const char *path, long pid)
{
    static char aside[PATH_MAX];
    struct stat status;
    return pid > 0 && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           trace_name_vary(aside, path, pid, 1) && link(path, aside) == 0 && unlink(path) == 0;
}

/* A script's earlier program may be another part of this run, or an earlier run. So its trace is
 * kept, and yet the name is the latest one's. */
static int succeed_relative(const char *path, long pid)
{
    int file = move_to_pid_name(path, pid) ? open(path, OPEN_FLAGS | O_EXCL, 0666) : -1;
    if (file >= 0 && (flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK))
        return file;
    if (file >= 0)
        close(file);
    errno = EEXIST;
    return -1;
}

/* Some network file systems have no locks. Two processes that both emptied the file would both
 * write it, whereas only one can make it anew. */
static int replace_without_lock(const char *path)
{
    static char target[PATH_MAX];
    bool is_taken = must_be_kept(path) || old_trace_may_be_live(path);
    long relative = is_taken ? 0 : old_trace_relatives_pid(path);
    if (relative)
        return succeed_relative(path, relative);
    if (is_taken || !realpath(path, target) || unlink(target) != 0) {
        errno = EEXIST;
        return -1;
    }
    return open(target, OPEN_FLAGS | O_EXCL, 0666);
}

/* Fails with EEXIST if the name is taken. */
static int claim(const char *path, bool may_replace)
{
    /* O_EXCL also refuses a planted link. */
    int file = open(path, OPEN_FLAGS | O_EXCL, 0666);
    bool existed = file < 0 && errno == EEXIST;
    if (existed && may_replace)
        file = open(path, OPEN_FLAGS, 0666);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return file;
    /* /dev/stdout can be a log that the shell opened for appending. */
    if (file > STDERR_FILENO &&
        (is_open_as(STDOUT_FILENO, &status) || is_open_as(STDERR_FILENO, &status)))
        return file;
    bool locked = flock(file, LOCK_EX | LOCK_NB) == 0;
    bool is_held = !locked && errno == EWOULDBLOCK;
    if (existed && !locked && !is_held && status.st_nlink) {
        close(file);
        return replace_without_lock(path);
    }
    /* `syncprof run` may have moved it aside since it was opened. */
    struct stat named;
    bool has_moved = status.st_nlink && (stat(path, &named) != 0 || !is_open_as(file, &named));
    bool taken =
        is_held || has_moved || (fstat(file, &status) == 0 && status.st_size && must_be_kept(path));
    long relative = taken ? 0 : old_trace_relatives_pid(path);
    if (!taken && !relative && ftruncate(file, 0) == 0)
        return file;
    int made = relative ? succeed_relative(path, relative) : -1;
    int cause = taken ? EEXIST : errno;
    close(file);
    errno = cause;
    return made;
}

int trace_name_claim(char path[PATH_MAX])
{
    static char wanted[PATH_MAX];
    const char *pattern = *settings.output ? settings.output : TRACE_DEFAULT_PATTERN;
    if (!expand(path, pattern))
        return -1;
    memcpy(wanted, path, PATH_MAX);
    /* A name with the pid in it is meant to be new, though in containers pids repeat. */
    bool is_fixed = !pattern_has(pattern, "p");
    int file = claim(path, is_fixed);
    if (file >= 0 || errno != EEXIST)
        return file;
    /* %r is 0 for a process with no rank too, such as the launcher, which comes first. */
    if (is_fixed && settings.rank == 0 && pattern_has(pattern, "r") &&
        move_to_pid_name(path, old_trace_unranked_pid(path)))
        file = claim(path, false);
    for (int attempt = 1; file < 0 && attempt < MAX_ATTEMPTS; attempt++) {
        errno = ENAMETOOLONG;
        file = trace_name_vary(path, wanted, getpid(), attempt) ? claim(path, false) : -1;
        if (file < 0 && errno != EEXIST)
            break;
    }
    return file;
}
