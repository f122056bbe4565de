#include "preload/writer/file/descriptor.h"

#include "format/part_name.h"
#include "preload/base/file_identity.h"
#include "preload/base/instrumented.h"
#include "preload/base/message.h"
#include "preload/base/notice.h"
#include "preload/base/origin.h"
#include "preload/base/own_thread.h"
#include "preload/writer/file/kept_parts.h"
#include "preload/writer/file/trace_name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Out of the way of the numbers that the program would otherwise get, or picks for itself. */
#define LOWEST_DESCRIPTOR 700

static char path[PATH_MAX];
static atomic_int descriptor = -1;
static struct stat identity;
static bool is_private, is_ours_alone, in_parts;
static dev_t disk;
static char title[PATH_MAX];

static void name_title(void)
{
    static char whole[PATH_MAX];
    part_name_parse(path, whole);
    const char *extension = trace_name_extension(whole);
    if (!in_parts || snprintf(title, sizeof title, "%.*s" PART_MARK "*%s", (int)(extension - whole),
                              whole, extension) >= PATH_MAX)
        memcpy(title, path, sizeof title);
}

static void keep(int opened)
{
    int moved = fcntl(opened, F_DUPFD_CLOEXEC, is_private ? STDERR_FILENO + 1 : LOWEST_DESCRIPTOR);
    if (moved >= 0)
        close(opened);
    descriptor = moved < 0 ? opened : moved;
    fcntl(descriptor, F_SETFL, O_APPEND); /* and no longer O_NONBLOCK */
}

/* TSan knows of one table for each process, and reports a race when two use the same number. So
 * for it the low ones are used up, by calls that it does not see. */
static void avoid_programs_numbers(void)
{
    long taken = 0;
    while (IS_INSTRUMENTED && is_private && taken >= 0 && taken < LOWEST_DESCRIPTOR / 2)
        taken = syscall(SYS_openat, AT_FDCWD, "/", O_PATH);
}

bool descriptor_open(void)
{
    /* The standard three stay for now: the name may be /dev/stdout, and there may be news. */
    is_private = own_descriptors(STDERR_FILENO + 1);
    avoid_programs_numbers();
    int opened = trace_name_claim(path, &in_parts);
    name_title();
    if (opened < 0) {
        message("cannot write %s: %s; the program runs without profiling", path, strerror(errno));
        notice_send(NOTICE_UNWRITTEN, "cannot write %s: %s", path, strerror(errno));
    } else {
        fstat(opened, &identity);
        disk = identity.st_dev;
        keep(opened);
        is_ours_alone = S_ISREG(identity.st_mode) && !is_open_as(STDOUT_FILENO, &identity) &&
                        !is_open_as(STDERR_FILENO, &identity);
    }
    /* A copy of a pipe would keep its reader waiting after the program had closed its own. */
    for (int standard = 0; is_private && standard <= STDERR_FILENO; standard++)
        syscall(SYS_close, standard);
    avoid_programs_numbers();
    return opened >= 0;
}

static void close_descriptor(void)
{
    int closing = atomic_exchange(&descriptor, -1);
    if (is_open_as(closing, &identity))
        close(closing);
}

void descriptor_close(void)
{
    close_descriptor();
    kept_parts_close();
}

void descriptor_abandon(void)
{
    if (descriptor < 0 || is_private)
        return;
    close_descriptor();
    kept_parts_abandon();
}

bool descriptor_find_name(void)
{
    static char varied[PATH_MAX];
    if (is_named_as(path, &identity))
        return true;
    if (!part_name_vary(varied, path, getpid(), 1) || !is_named_as(varied, &identity))
        return false;
    memcpy(path, varied, sizeof path);
    name_title();
    return true;
}

/* The program may have closed our descriptor, and have a file of its own under that number. */
static bool reopen_if_taken(void)
{
    while (!is_private && !is_open_as(descriptor, &identity)) {
        if (!descriptor_find_name()) {
            errno = ENOENT;
            return false;
        }
        int opened = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (opened < 0)
            return false;
        if (!is_open_as(opened, &identity))
            continue; /* it was taken from us already */
        flock(opened, LOCK_EX | LOCK_NB);
        keep(opened);
    }
    return true;
}

/* Writing on would fill the disk with what no one can read. */
static bool was_deleted(void)
{
    struct stat status;
    return is_ours_alone && identity.st_nlink && fstat(descriptor, &status) == 0 &&
           !status.st_nlink;
}

int descriptor_append(const char *bytes, size_t length, int64_t *written)
{
    for (size_t done = 0; done < length;) {
        if (!reopen_if_taken())
            return errno;
        if (was_deleted())
            return ENOENT;
        ssize_t part = write(descriptor, bytes + done, length - done);
        if (part <= 0 && (!part || errno != EINTR))
            return part ? errno : EIO;
        done += part > 0 ? (size_t)part : 0;
        *written += part > 0 ? part : 0;
    }
    return 0;
}

int descriptor_next_part(int64_t ended_bytes, const char *bytes, size_t length)
{
    static char whole[PATH_MAX], next[PATH_MAX], hidden[PATH_MAX];
    descriptor_find_name();
    if (!part_name_make(next, whole, part_name_parse(path, whole) + 1))
        return ENAMETOOLONG;
    if (lstat(next, &(struct stat){0}) == 0)
        return EEXIST;
    int opened = trace_name_make_hidden(hidden, next);
    if (opened < 0)
        return errno;
    struct stat status;
    errno = ENOSPC; /* which is what a short write means */
    if (fstat(opened, &status) != 0 || write(opened, bytes, length) != (ssize_t)length ||
        rename(hidden, next) != 0) {
        int error = errno;
        close(opened);
        unlink(hidden);
        return error;
    }
    kept_parts_add(path, descriptor, &identity, ended_bytes);
    memcpy(path, next, sizeof path);
    identity = status;
    keep(opened);
    return 0;
}

bool descriptor_is_in_parts(void)
{
    return in_parts;
}

bool descriptor_is_private(void)
{
    return is_private;
}

bool descriptor_can_rewrite(void)
{
    return is_ours_alone;
}

bool descriptor_rewrite_end(int64_t offset, const char *bytes, size_t length)
{
    if (!is_ours_alone || !reopen_if_taken() || was_deleted() ||
        ftruncate(descriptor, offset + (int64_t)length) != 0)
        return false;
    fcntl(descriptor, F_SETFL, 0); /* Linux would append, whatever the offset */
    bool written = !length || pwrite(descriptor, bytes, length, offset) == (ssize_t)length;
    fcntl(descriptor, F_SETFL, O_APPEND);
    return written;
}

bool descriptor_shares_disk_with_stderr(void)
{
    const struct stat *log = &origin.standard_error;
    return S_ISREG(log->st_mode) && (descriptor < 0 || log->st_dev == disk);
}

const char *descriptor_title(void)
{
    return title;
}
