#include "preload/writer/file/kept_parts.h"

#include "format/part_name.h"
#include "preload/base/file_identity.h"
#include "preload/base/tuning.h"
#include "preload/window/plan.h"

#include <errno.h>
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
static bool delete_oldest(void)
{
    static char path[PATH_MAX];
    const struct part *oldest = &parts[deleted++ % MAX_KEPT_PARTS];
    bool is_there =
        part_name_make(path, whole, oldest->number) && is_named_as(path, &oldest->identity);
    close_part(oldest);
    kept_bytes -= oldest->bytes;
    return !is_there || unlink(path) == 0 || errno == ENOENT;
}

int kept_parts_make_room(int64_t bytes)
{
    int64_t room = plan.keep_bytes - plan.keep_bytes / KEEP_SPARE_ONE_IN - bytes;
    if (room < 0)
        return EFBIG;
    while (kept_bytes > room || kept_parts_count() == MAX_KEPT_PARTS) {
        if (!delete_oldest())
            return errno;
    }
    return 0;
}

void kept_parts_close(void)
{
    while (deleted < added)
        close_part(&parts[deleted++ % MAX_KEPT_PARTS]);
}

unsigned kept_parts_count(void)
{
    return (unsigned)(added - deleted);
}
