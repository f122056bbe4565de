#include "preload/writer/file/old_parts.h"

#include "format/part_name.h"
#include "preload/writer/file/old_trace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool any_later_part(const char *first, bool (*test)(const char *path))
{
    static char whole[PATH_MAX], path[PATH_MAX], its_whole[PATH_MAX];
    part_name_parse(first, whole);
    int folder_length = (int)(basename(whole) - whole);
    snprintf(path, sizeof path, "%.*s.", folder_length, whole);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        found =
            snprintf(path, sizeof path, "%.*s%s", folder_length, whole, entry->d_name) < PATH_MAX &&
            part_name_parse(path, its_whole) > 1 && strcmp(its_whole, whole) == 0 && test(path);
    }
    closedir(folder);
    return found;
}

static bool exists(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0;
}

/* A process holds the locks of all its parts. And what we could not overwrite, we do not delete. */
static bool is_live_or_protected(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return true;
    bool live = flock(file, LOCK_SH | LOCK_NB) != 0 &&
                (errno == EWOULDBLOCK || old_trace_may_be_live(path));
    close(file);
    return live;
}

/* Another rank may be clearing them too, so one can go at any moment. */
static bool must_stay(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 &&
           (!S_ISREG(status.st_mode) || !old_file_is_trace(path) ||
            old_trace_is_of_this_run(path) || is_live_or_protected(path)) &&
           exists(path);
}

static bool cannot_be_cleared(const char *path)
{
    if (must_stay(path))
        return true;
    long relative = old_trace_relatives_pid(path);
    return !(relative ? old_trace_move_aside(path, relative) : unlink(path) == 0) && exists(path);
}

bool old_parts_exist(const char *first)
{
    return any_later_part(first, exists);
}

bool old_parts_clear(const char *first)
{
    static char whole[PATH_MAX];
    if (any_later_part(first, must_stay) || any_later_part(first, cannot_be_cleared))
        return false;
    /* It is in no part's way, but would pass for this run's trace. */
    part_name_parse(first, whole);
    cannot_be_cleared(whole);
    return true;
}
