#include "preload/writer/file/kept_parts.h"

#include "format/part_name.h"
#include "preload/base/file_identity.h"
#include "preload/base/own_thread.h"
#include "preload/base/tuning.h"
#include "preload/window/plan.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

static struct part {
    long number;
    int descriptor;
    struct stat identity;
    int64_t bytes;
} parts[MAX_KEPT_PARTS];
static uint64_t added, deleted;
static int64_t kept_bytes;
static char whole[PATH_MAX];

/* The one that is being deleted, by a thread of its own. It still counts in kept_bytes. */
static struct {
    struct part part;
    char path[PATH_MAX];
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done;
    int error;
} doomed;

void kept_parts_add(const char *path, int descriptor, const struct stat *identity, int64_t bytes)
{
    parts[added++ % MAX_KEPT_PARTS] =
        (struct part){part_name_parse(path, whole), descriptor, *identity, bytes};
    kept_bytes += bytes;
}

static void close_part(const struct part *part)
{
    if (is_open_as(part->descriptor, &part->identity))
        close(part->descriptor);
}

/* One that the user has moved is the user's. It is closed first, or NFS would only rename it. */
static void *delete_doomed(void *unused)
{
    bool is_there = is_named_as(doomed.path, &doomed.part.identity);
    close_part(&doomed.part);
    if (is_there && unlink(doomed.path) != 0 && errno != ENOENT)
        doomed.error = errno;
    doomed.is_done = true;
    return unused;
}

static void await_deletion(void)
{
    if (doomed.has_thread)
        pthread_join(doomed.thread, NULL);
    doomed.has_thread = false;
    kept_bytes -= doomed.part.bytes;
    doomed.part.bytes = 0;
}

static void start_deletion(void)
{
    doomed.part = parts[deleted++ % MAX_KEPT_PARTS];
    part_name_make(doomed.path, whole, doomed.part.number);
    doomed.is_done = false;
    doomed.has_thread = own_thread_start(delete_doomed, &doomed.thread) == 0;
    if (!doomed.has_thread)
        delete_doomed(NULL);
}

int kept_parts_make_room(int64_t bytes)
{
    int64_t room = plan.keep_bytes - plan.keep_bytes / KEEP_SPARE_ONE_IN - bytes;
    if (room < 0)
        return EFBIG;
    for (;;) {
        if (doomed.is_done || kept_bytes > room || kept_parts_count() == MAX_KEPT_PARTS)
            await_deletion();
        if (doomed.has_thread)
            return 0;
        bool is_tight = kept_bytes > room - plan.keep_bytes / DELETE_AHEAD_ONE_IN ||
                        kept_parts_count() == MAX_KEPT_PARTS;
        if (doomed.error || !is_tight || !kept_parts_count())
            return doomed.error;
        start_deletion();
    }
}

void kept_parts_close(void)
{
    await_deletion();
    kept_parts_abandon();
}

void kept_parts_abandon(void)
{
    if (doomed.has_thread)
        close_part(&doomed.part);
    while (deleted < added)
        close_part(&parts[deleted++ % MAX_KEPT_PARTS]);
}

unsigned kept_parts_count(void)
{
    return (unsigned)(added - deleted);
}
