#include "preload/writer/file/trace_name.h"

#include "format/trace.h"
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

static void print_pattern(FILE *out, const char *pattern)
{
    static bool warned;
    for (const char *at = pattern; *at; at++) {
        const char *field = *at == '%' && at[1] ? strchr("phr%", at[1]) : NULL;
        if (*at == '%' && !field && !warned) {
            message(
                "SYNCPROF_OUTPUT has a %% that is not %%p, %%h, %%r or %%%%; keeping it as it is");
            warned = true;
        }
        at += field != NULL;
        if (!field || *field == '%')
            fputc(*at, out);
        else if (*field == 'h')
            fputs(settings.host, out);
        else
            fprintf(out, "%ld",
                    *field == 'p'       ? (long)getpid()
                    : settings.rank < 0 ? 0
                                        : settings.rank);
    }
}

static bool has_pid(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2) {
        if (at[1] == 'p')
            return true;
    }
    return false;
}

static bool expand(char path[PATH_MAX], const char *pattern)
{
    FILE *out = fmemopen(path, PATH_MAX, "w");
    if (!out)
        return false;
    if (*pattern != '/' && *origin.folder)
        fprintf(out, "%s/", strcmp(origin.folder, "/") == 0 ? "" : origin.folder);
    print_pattern(out, pattern);
    bool fits = fflush(out) == 0 && ftell(out) < PATH_MAX - 1;
    fclose(out);
    path[PATH_MAX - 1] = '\0';
    errno = ENAMETOOLONG;
    return fits;
}

/* trace.csv becomes trace.<pid>.csv, then trace.<pid>.2.csv. */
static bool vary(char path[PATH_MAX], const char *wanted, int attempt)
{
    const char *slash = strrchr(wanted, '/');
    const char *file = slash ? slash + 1 : wanted;
    const char *extension = strrchr(file, '.');
    if (!extension || extension == file)
        extension = file + strlen(file);
    char count[16] = "";
    if (attempt > 1)
        snprintf(count, sizeof count, ".%d", attempt);
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%.*s.%d%s%s", (int)(extension - wanted), wanted, getpid(),
                    count, extension) < PATH_MAX;
}

/* O_NONBLOCK refuses a pipe with no reader. */
#define OPEN_FLAGS (O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/* Some network file systems have no locks. Two processes that both emptied the file would both
 * write it, whereas only one can make it anew. */
static int replace_without_lock(const char *path)
{
    static char target[PATH_MAX];
    if (old_trace_is_of_this_run(path) || old_trace_may_be_live(path) || !realpath(path, target) ||
        unlink(target) != 0) {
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
    bool taken = is_held || old_trace_is_of_this_run(path);
    if (!taken && ftruncate(file, 0) == 0)
        return file;
    int cause = taken ? EEXIST : errno;
    close(file);
    errno = cause;
    return -1;
}

int trace_name_claim(char path[PATH_MAX])
{
    static char wanted[PATH_MAX];
    const char *pattern = *settings.output ? settings.output : TRACE_DEFAULT_PATTERN;
    if (!expand(path, pattern))
        return -1;
    memcpy(wanted, path, PATH_MAX);
    /* A name with the pid in it is meant to be new, though in containers pids repeat. */
    int file = claim(path, !has_pid(pattern));
    for (int attempt = 1; file < 0 && errno == EEXIST && attempt < MAX_ATTEMPTS; attempt++)
        file = vary(path, wanted, attempt) ? claim(path, false) : -1;
    return file;
}
