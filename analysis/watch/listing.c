#include "analysis/watch/listing.h"

#include "analysis/input/stream.h"
#include "analysis/support/containers.h"
#include "analysis/watch/tail.h"
#include "analysis/watch/tuning.h"
#include "format/part_name.h"
#include "format/settings.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

static void add_opening_row(struct opening *opening, const struct row *row)
{
    struct problem ignored;
    process_add(&opening->process, row, &ignored);
    if (row_is_meta(row, META_PART))
        row_read_number(row, row->detail, META_PART, &opening->part, &ignored);
    else if (row_is_meta(row, META_PROCESS_START))
        row_read_number(row, row->detail, META_PROCESS_START, &opening->start_ticks, &ignored);
    else if (row_is_meta(row, META_EVERY_NS))
        row_read_number(row, row->detail, META_EVERY_NS, &opening->period_ns, &ignored);
}

bool opening_read(struct opening *opening, const char *path, struct problem *problem)
{
    *opening = (struct opening){.start_ticks = UNMEASURED};
    const struct process *process = &opening->process;
    process_init(&opening->process, path);
    struct tail *tail = tail_new();
    struct tail_row next;
    enum tail_result result =
        tail_open(tail, path, INT64_MAX, problem) ? TAIL_ROW : TAIL_UNREADABLE;
    int rows = 0;
    for (; result == TAIL_ROW && rows < OPENING_ROWS; rows++) {
        result = tail_next(tail, &next, problem);
        if (result != TAIL_ROW || next.row.kind != KIND_META)
            break;
        add_opening_row(opening, &next.row);
    }
    tail_free(tail);
    if (result == TAIL_NOT_OURS) {
        problem_set(problem, 0,
                    "this is not a trace as the library writes one; 'syncprof report' "
                    "reads other kinds");
        problem->no_trace = true;
    }
    opening->part = or_zero(opening->part);
    opening->period_ns = up_to(opening->period_ns, LARGEST_VALUE);
    /* The opening rows may be half written. */
    bool is_whole =
        result == TAIL_ROW || process->complete ||
        (process->origin_ns != UNMEASURED && (opening->part || !part_name_parse(path, NULL)));
    if (is_whole)
        opening->key =
            format_text("%" PRId64 " %" PRId64 " %" PRId64 " %s %s", process->origin_ns,
                        process->pid, process->rank_number, process->host ? process->host : "",
                        process->origin_ns == UNMEASURED ? path
                        : process->job                   ? process->job
                                                         : "");
    return is_whole || result == TAIL_WAITS;
}

void opening_release(struct opening *opening)
{
    if (opening->process.path)
        process_release(&opening->process);
    free(opening->key);
    *opening = (struct opening){0};
}

static void release_file(void *record)
{
    struct listed_file *file = record;
    opening_release(&file->opening);
    free(file->path);
    free(file->problem);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* A rerun writes the same file anew, so any change can be one of whose it is. Gives whether it is
 * a trace, or may yet become one. */
static bool note_file(struct listing *listing, const char *path, const struct stat *status,
                      bool is_operand)
{
    struct listed_file *file = map_obtain(&listing->files, path, strlen(path), sizeof *file);
    if (file->path && is_unchanged(&file->status, status)) {
        file->is_present = true;
        return file->opening.key || !status->st_size;
    }
    release_file(file);
    *file = (struct listed_file){copy_text(path), *status, .is_present = true,
                                 .is_operand = is_operand};
    struct problem problem;
    if (!S_ISREG(status->st_mode))
        file->problem = copy_text("only a file or a folder can be watched");
    else if (!opening_read(&file->opening, path, &problem) && (is_operand || !problem.no_trace) &&
             access(path, F_OK) == 0)
        file->problem = copy_text(problem.cause);
    return file->opening.key || !status->st_size;
}

/* One search. A folder's name is kept as the start of its files': empty, or ending in a slash. */
struct search {
    struct listing *listing;
    struct map folders; /* the set of those to look in, which grows as it is walked */
    bool is_deep;
    int64_t names;
};

static void add_folder(struct search *search, const char *path)
{
    const char *name = strcmp(path, ".") == 0 ? "" : path;
    char *folder = format_text("%s%s", name, *name && strchr(name, '\0')[-1] != '/' ? "/" : "");
    map_keep_text(&search->folders, folder);
    free(folder);
}

/* With `whole`, only for the parts of that trace. */
static void look_in(struct search *search, const char *folder, const char *whole)
{
    DIR *entries = opendir(*folder ? folder : ".");
    for (const struct dirent *entry;
         entries && search->names++ < MOST_SEARCHED_NAMES && (entry = readdir(entries));) {
        char own_whole[PATH_MAX];
        bool is_wanted =
            whole ? part_name_parse(entry->d_name, own_whole) && strcmp(own_whole, whole) == 0
                  : fnmatch("[!.]*.csv?(.gz)", entry->d_name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
        bool may_be_folder = !whole && search->is_deep && *entry->d_name != '.' &&
                             (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN);
        if (!is_wanted && !may_be_folder)
            continue;
        char *path = format_text("%s%s", folder, entry->d_name);
        struct stat status;
        if (may_be_folder && lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            add_folder(search, path);
        else if (is_wanted && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                 note_file(search->listing, path, &status, false) && !whole)
            map_keep_text(&search->listing->fruitful, folder);
        free(path);
    }
    if (entries)
        closedir(entries);
}

static void add_operand(struct search *search, const char *operand, struct map *wholes)
{
    struct stat status;
    bool exists = stat(operand, &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) {
        add_folder(search, operand);
        return;
    }
    if (exists)
        note_file(search->listing, operand, &status, true);
    char whole[PATH_MAX], *file = input_file_of(operand, &(int64_t){0});
    part_name_parse(file, whole);
    free(file);
    size_t known = map_count(wholes);
    map_keep_text(wholes, whole);
    char *folder = format_text("%.*s", (int)(basename(whole) - whole), whole);
    search->names = 0;
    if (map_count(wholes) > known)
        look_in(search, folder, basename(whole));
    free(folder);
}

/* Gives whether there are any. */
static bool add_fruitful_folders(struct search *search)
{
    for (const char *each = map_first(&search->listing->fruitful); each; each = map_next(each))
        map_keep_text(&search->folders, each);
    return map_count(&search->listing->fruitful);
}

void listing_refresh(struct listing *listing, char *const *operands, size_t count, int64_t now_ns)
{
    for (struct listed_file *each = map_first(&listing->files); each; each = map_next(each))
        each->is_present = false;
    struct search search = {.listing = listing};
    bool may_rest = add_fruitful_folders(&search) || listing->is_partial;
    search.is_deep = !may_rest || llabs(now_ns - listing->searched_ns) >= SEARCH_EVERY_NS;
    struct map wholes = {0};
    for (size_t i = 0; i < count; i++)
        add_operand(&search, operands[i], &wholes);
    map_clear(&wholes, NULL);
    map_clear(&listing->fruitful, NULL);
    search.names = 0;
    for (const char *folder = map_first(&search.folders); folder; folder = map_next(folder))
        look_in(&search, folder, NULL);
    map_clear(&search.folders, NULL);
    if (search.is_deep) {
        listing->searched_ns = now_ns;
        listing->is_partial = search.names > MOST_SEARCHED_NAMES;
    }
    for (struct listed_file *each = map_first(&listing->files), *next; each; each = next) {
        next = map_next(each);
        if (!each->is_present) {
            release_file(each);
            map_remove(&listing->files, each);
        }
    }
}

void listing_release(struct listing *listing)
{
    map_clear(&listing->files, release_file);
    map_clear(&listing->fruitful, NULL);
}
