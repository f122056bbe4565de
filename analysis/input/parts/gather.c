#include "analysis/input/parts/parts.h"

#include "analysis/input/stream.h"
#include "analysis/support/containers.h"
#include "analysis/support/map.h"
#include "format/part_name.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* The opening rows are fewer. */
#define OPENING_ROWS 64
/* A file that is unreadable and smaller than this was cut in its header. */
#define HEADER_BYTES 256
/* Far more than are ever kept. It bounds the search for those that FILE#FIRST stands for. */
#define MOST_NAMED_PARTS 65536

/* Of struct part_set, by name. Those who read a trace know it by its path alone. */
static struct map sets;

struct opening {
    char *process; /* what its parts share */
    int64_t number, pid, rows;
    bool has_calls;
};

static enum row_answer take_opening(void *context, const struct row *row, struct problem *problem)
{
    static const char *const shared[] = {META_HOST, META_ORIGIN, META_JOB};
    struct opening *opening = context;
    opening->has_calls = row->kind != KIND_META;
    opening->pid = opening->pid == UNMEASURED ? row->pid : opening->pid;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (row_is_meta(row, shared[i]))
            append_text(&opening->process, "%zu %zu %s", i, strlen(row->detail), row->detail);
    if (row_is_meta(row, META_PART) && opening->number == UNMEASURED &&
        !row_read_number(row, row->detail, META_PART, &opening->number, problem))
        return ROW_REFUSED;
    return opening->has_calls || ++opening->rows == OPENING_ROWS ? ROW_IS_LAST_WANTED : ROW_TAKEN;
}

static enum row_answer count_row(void *context, const struct row *row, struct problem *problem)
{
    (void)row, (void)problem;
    ++*(int64_t *)context;
    return ROW_TAKEN;
}

static int64_t rows_in(const char *path, file_reader *read)
{
    int64_t rows = 0;
    read(path, count_row, &rows, NULL, &(struct problem){0});
    return rows;
}

/* A path of its own, or the parts of one process, in the order of the paths. */
struct entry {
    char *path;
    struct part_set set;
    bool is_stub; /* it is named as a part, and is gone or holds no call */
};

struct gathering {
    file_reader *read;
    struct map entries; /* by the process, or by a number */
    struct map wholes;  /* a set of the names that parts share */
};

/* A copy that was made while the part grew has fewer rows. */
static void keep_fuller(struct part_file *file, const char *path, file_reader *read)
{
    bool replaces = rows_in(path, read) > rows_in(file->path, read);
    message("warning: %s was left out: it is a copy of %s", replaces ? file->path : path,
            replaces ? path : file->path);
    if (replaces) {
        free(file->path);
        file->path = copy_text(path);
    }
}

static void add_part(struct part_set *set, const char *path, int64_t number, file_reader *read)
{
    size_t at = set->count;
    while (at && set->files[at - 1].number > number)
        at--;
    if (at && set->files[at - 1].number == number) {
        keep_fuller(&set->files[at - 1], path, read);
        return;
    }
    set->files = make_room(set->files, set->count, sizeof *set->files);
    memmove(set->files + at + 1, set->files + at, (set->count++ - at) * sizeof *set->files);
    set->files[at] = (struct part_file){copy_text(path), number};
}

static void add_file(struct gathering *gathering, const char *path)
{
    struct opening opening = {copy_text(""), UNMEASURED, UNMEASURED, 0, false};
    struct ending ending = {0};
    struct problem problem = {0};
    struct stat status;
    char whole[PATH_MAX];
    bool is_named = part_name_parse(path, whole);
    bool is_read = access(path, F_OK) == 0 && input_can_be_read_again(path) &&
                   gathering->read(path, take_opening, &opening, &ending, &problem);
    /* A kill can leave the newest with only some of its opening rows. */
    bool is_stub = is_named && !opening.has_calls && opening.rows < OPENING_ROWS &&
                   (is_read ? opening.number < 1 || ending.is_cut
                            : stat(path, &status) != 0 || status.st_size < HEADER_BYTES);
    if (is_read && opening.number > 0 && !is_stub) {
        append_text(&opening.process, " %" PRId64, opening.pid);
        struct entry *entry = map_obtain(&gathering->entries, opening.process,
                                         strlen(opening.process), sizeof *entry);
        add_part(&entry->set, path, opening.number, gathering->read);
        map_keep_text(&gathering->wholes, whole);
    } else {
        const size_t key[] = {0, map_count(&gathering->entries)}; /* no text starts with a NUL */
        *(struct entry *)map_add(&gathering->entries, key, sizeof key, sizeof(struct entry)) =
            (struct entry){copy_text(path), .is_stub = is_stub};
    }
    free(opening.process);
}

/* Takes the name that a report gave to some parts, so that the user can pass it on. */
static void add_path(struct gathering *gathering, const char *path)
{
    int64_t first = UNMEASURED;
    char *file = input_file_of(path, &first), whole[PATH_MAX], part[PATH_MAX];
    long last = first > 0 ? part_name_parse(file, whole) : 0;
    for (long number = most(first, last - MOST_NAMED_PARTS); last && number < last; number++)
        if (part_name_make(part, whole, number) && access(part, F_OK) == 0)
            add_file(gathering, part);
    add_file(gathering, last ? file : path);
    free(file);
}

static void release_set(struct part_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->files[i].path);
    free(set->files);
}

/* It is named after its last file, which is the last to be deleted. Gives the name. */
static char *keep_set(struct part_set set)
{
    char *name = copy_text(set.files[set.count - 1].path);
    if (set.count > 1)
        append_text(&name, "%c%" PRId64, PROCESS_MARK, set.files->number);
    struct part_set *kept = map_obtain(&sets, name, strlen(name), sizeof set);
    release_set(kept);
    *kept = set;
    return name;
}

static bool is_left_out(const struct gathering *gathering, const struct entry *entry)
{
    char whole[PATH_MAX];
    if (!entry->path || !entry->is_stub || !part_name_parse(entry->path, whole) ||
        !map_find(&gathering->wholes, whole, strlen(whole)))
        return false;
    if (access(entry->path, F_OK) == 0)
        message("warning: %s was left out: it was cut short before its first call", entry->path);
    return true;
}

void parts_gather(char *const *paths, size_t count, file_reader *read, path_taker *add,
                  void *context)
{
    struct gathering gathering = {.read = read};
    for (size_t i = 0; i < count; i++)
        add_path(&gathering, paths[i]);
    for (struct entry *entry = map_first(&gathering.entries); entry; entry = map_next(entry)) {
        char *name = entry->path ? entry->path : keep_set(entry->set);
        if (!is_left_out(&gathering, entry))
            add(context, name);
        free(name);
    }
    map_clear(&gathering.entries, NULL);
    map_clear(&gathering.wholes, NULL);
}

const struct part_set *parts_named(const char *name)
{
    return map_find(&sets, name, strlen(name));
}
