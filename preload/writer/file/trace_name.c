#include "preload/writer/file/trace_name.h"

#include "format/part_name.h"
#include "preload/base/file_identity.h"
#include "preload/base/message.h"
#include "preload/base/origin.h"
#include "preload/base/settings.h"
#include "preload/window/plan.h"
#include "preload/writer/file/old_parts.h"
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

/* A script's earlier program may be another part of this run, or an earlier run. So its trace is
 * kept, and yet the name is the latest one's. */
static int succeed_relative(const char *path, long pid)
{
    int file = old_trace_move_aside(path, pid) ? open(path, OPEN_FLAGS | O_EXCL, 0666) : -1;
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

static bool is_programs_output(const struct stat *file)
{
    return is_open_as(STDOUT_FILENO, file) || is_open_as(STDERR_FILENO, file);
}

/* Fails with EEXIST if the name is taken. */
static int claim_file(const char *path, bool may_replace)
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
    if (file > STDERR_FILENO && is_programs_output(&status))
        return file;
    bool locked = flock(file, LOCK_EX | LOCK_NB) == 0;
    bool is_held = !locked && errno == EWOULDBLOCK;
    if (existed && !locked && !is_held && status.st_nlink) {
        close(file);
        return replace_without_lock(path);
    }
    /* `syncprof run` may have moved it aside since it was opened. */
    bool has_moved = status.st_nlink && !is_named_as(path, &status);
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

static int claim(const char *path, bool may_replace, bool in_parts)
{
    if (!in_parts || (may_replace ? old_parts_clear(path) : !old_parts_exist(path)))
        return claim_file(path, may_replace);
    errno = EEXIST;
    return -1;
}

static bool can_have_parts(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && !is_programs_output(&status)))
        return true;
    message("%s is no file of the trace's own, so it can have no parts; ignoring SYNCPROF_KEEP",
            path);
    return false;
}

int trace_name_claim(char path[PATH_MAX], bool *in_parts)
{
    static char wanted[PATH_MAX];
    const char *pattern = *settings.output ? settings.output : TRACE_DEFAULT_PATTERN;
    if (!expand(path, pattern))
        return -1;
    *in_parts = plan.keep_bytes && can_have_parts(path);
    memcpy(wanted, path, PATH_MAX);
    errno = ENAMETOOLONG;
    if (*in_parts && !part_name_make(path, wanted, 1))
        return -1;
    memcpy(wanted, path, PATH_MAX);
    /* A name with the pid in it is meant to be new, though in containers pids repeat. */
    bool is_fixed = !pattern_has(pattern, "p");
    int file = claim(path, is_fixed, *in_parts);
    if (file >= 0 || errno != EEXIST)
        return file;
    /* %r is 0 for a process with no rank too, such as the launcher, which comes first. */
    if (is_fixed && settings.rank == 0 && pattern_has(pattern, "r") &&
        !(*in_parts && old_parts_exist(path)) &&
        old_trace_move_aside(path, old_trace_unranked_pid(path)))
        file = claim(path, false, *in_parts);
    for (int attempt = 1; file < 0 && attempt < MAX_ATTEMPTS; attempt++) {
        errno = ENAMETOOLONG;
        file = part_name_vary(path, wanted, getpid(), attempt) ? claim(path, false, *in_parts) : -1;
        if (file < 0 && errno != EEXIST)
            break;
    }
    return file;
}

/* A hidden name, which no search for traces finds. It is the same for all parts, so that one which
 * a kill has left is met and replaced. */
int trace_name_make_hidden(char hidden[PATH_MAX], const char *part)
{
    static char whole[PATH_MAX];
    part_name_parse(part, whole);
    const char *name = basename(whole);
    errno = ENAMETOOLONG;
    if (snprintf(hidden, PATH_MAX, "%.*s.%s.next", (int)(name - whole), whole, name) >= PATH_MAX)
        return -1;
    unlink(hidden);
    int file = open(hidden, OPEN_FLAGS | O_EXCL, 0666);
    if (file >= 0)
        flock(file, LOCK_EX | LOCK_NB);
    return file;
}
