#include "analysis/job/folders.h"

#include "analysis/input/rows.h"
#include "analysis/input/stream.h"
#include "analysis/support/containers.h"
#include "analysis/support/files.h"
#include "format/part_name.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

void trace_list_add(struct trace_list *list, const char *path)
{
    list->paths = make_room(list->paths, list->count, sizeof *list->paths);
    list->paths[list->count++] = copy_text(path);
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strverscmp((*left)->fts_name, (*right)->fts_name);
}

static bool is_named_as_a_table(const char *name)
{
    return fnmatch("*.[ct]sv?(.gz)", name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* A trace can have any name, so its header decides. A damaged one counts, to be refused later. */
static bool is_trace(const char *path, struct problem *problem)
{
    return rows_read(path, NULL, NULL, NULL, problem) ||
           (is_named_as_a_table(path) && !problem->no_trace);
}

static void add_if_trace(struct trace_list *list, struct trace_list *foreign, const char *path,
                         bool is_empty)
{
    struct problem problem;
    if (is_empty && !list->empty && is_named_as_a_table(path) && !part_name_parse(path, NULL))
        list->empty = copy_text(path);
    if (rows_are_foreign(path))
        trace_list_add(foreign, path);
    else if (is_trace(path, &problem))
        trace_list_add(list, path);
    else if (is_named_as_a_table(path))
        message("warning: %s was left out: %s", path, problem.cause);
}

/* By a running job, since the folder was listed. */
static bool is_dropped_part(const FTSENT *entry)
{
    return entry->fts_errno == ENOENT && part_name_parse(entry->fts_path, NULL);
}

static bool search_folder(struct trace_list *list, struct trace_list *foreign, const char *folder)
{
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        memory_exhausted();
    bool searched = true;
    for (FTSENT *entry; searched && (entry = fts_read(tree));) {
        if (entry->fts_level > 0 && *entry->fts_name == '.') {
            fts_set(tree, entry, FTS_SKIP); /* such as a notebook's copies of the files */
        } else if (entry->fts_info == FTS_F) {
            add_if_trace(list, foreign, entry->fts_path, !entry->fts_statp->st_size);
        } else if (entry->fts_errno && entry->fts_info != FTS_SLNONE && !is_dropped_part(entry)) {
            message("%s: %s", entry->fts_path, strerror(entry->fts_errno));
            searched = false;
        }
    }
    fts_close(tree);
    return searched;
}

bool trace_list_add_folder(struct trace_list *list, const char *folder)
{
    struct trace_list foreign = {0};
    bool searched = search_folder(list, &foreign, folder);
    trace_list_release(&foreign);
    return searched;
}

/* With --keep, no file has the name that the user gave to -o. Gives whether it has any parts. */
static bool add_parts_of(struct trace_list *list, const char *whole)
{
    size_t before = list->count;
    char *folder = format_text("%.*s", (int)(basename(whole) - whole), whole), own[PATH_MAX];
    struct dirent **entries = NULL;
    int count = scandir(*folder ? folder : ".", &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        char *path = format_text("%s%s", folder, entries[i]->d_name);
        if (part_name_parse(path, own) && strcmp(own, whole) == 0)
            trace_list_add(list, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return list->count > before;
}

static bool add_operand(struct trace_list *list, const char *operand)
{
    struct stat status;
    if (is_standard_input(operand) || stat(operand, &status) != 0 || !S_ISDIR(status.st_mode)) {
        if (access(operand, F_OK) == 0 || !add_parts_of(list, operand))
            trace_list_add(list, operand);
        return true;
    }
    size_t before = list->count;
    struct trace_list foreign = {0};
    bool searched = search_folder(list, &foreign, operand), has_ours = list->count > before;
    /* Beside ours they are most likely of the same run, or what ours were converted from. */
    if (has_ours && foreign.count)
        message("warning: %s has traces in syncprof's format, so other profilers' were left out, "
                "such as %s; name those to read them",
                operand, foreign.paths[0]);
    /* A server's front end, or a job's launcher, leaves a trace beside those of its workers. */
    for (size_t i = 0; !has_ours && i < foreign.count; i++) {
        struct problem problem;
        if (foreign.count > 1 && rows_lack_cuda(foreign.paths[i], &problem))
            message("warning: %s was left out: %s", foreign.paths[i], problem.cause);
        else
            trace_list_add(list, foreign.paths[i]);
    }
    trace_list_release(&foreign);
    if (searched && list->count == before)
        message("%s: the folder has no trace", operand);
    return searched && list->count > before;
}

static bool check_distinct(const struct trace_list *list, const char *output)
{
    struct file_set files = {0};
    bool distinct = true;
    for (size_t i = 0; distinct && i < list->count; i++) {
        const char *path = list->paths[i];
        distinct = file_set_add(&files, is_standard_input(path) ? "/dev/stdin" : path);
        if (!distinct)
            message("%s is named twice, so its calls would count twice", path);
    }
    if (distinct && output && !file_set_add(&files, output)) {
        message("%s is one of the traces; the output would overwrite it", output);
        distinct = false;
    }
    file_set_clear(&files);
    return distinct;
}

bool spares_other_traces(const char *output)
{
    struct problem problem;
    if (!output || !input_can_be_read_again(output) ||
        !(rows_are_foreign(output) || is_trace(output, &problem)))
        return true;
    message("%s is a trace, and the output would overwrite it; give -o another name", output);
    return false;
}

struct expansion {
    struct trace_list *list;
    struct map paths;
    bool has_repeat;
};

static void add_process(void *context, const char *path)
{
    struct expansion *expansion = context;
    bool *is_known = map_obtain(&expansion->paths, path, strlen(path), sizeof *is_known);
    if (*is_known && !expansion->has_repeat)
        message("%s is named twice, so its calls would count twice", path);
    expansion->has_repeat |= *is_known;
    *is_known = true;
    trace_list_add(expansion->list, path);
}

/* Each process of a file that has several becomes a trace of its own. */
static bool expand_processes(struct trace_list *list)
{
    struct trace_list files = {list->paths, list->count, NULL};
    struct expansion expansion = {.list = list};
    *list = (struct trace_list){.empty = list->empty};
    for (size_t i = 0; i < files.count; i++)
        rows_list_traces(files.paths[i], add_process, &expansion);
    map_clear(&expansion.paths, NULL);
    trace_list_release(&files);
    return !expansion.has_repeat;
}

static void add_joined(void *list, const char *path)
{
    trace_list_add(list, path);
}

void trace_list_join_parts(struct trace_list *list)
{
    struct trace_list files = {list->paths, list->count, NULL};
    *list = (struct trace_list){.empty = list->empty};
    rows_gather_parts(files.paths, files.count, add_joined, list);
    trace_list_release(&files);
}

bool trace_list_fill(struct trace_list *list, char *const *operands, size_t count,
                     const char *output)
{
    for (size_t i = 0; i < count; i++)
        if (!add_operand(list, operands[i]))
            return false;
    if (!check_distinct(list, output) || !spares_other_traces(output))
        return false;
    trace_list_join_parts(list);
    return expand_processes(list);
}

void trace_list_release(struct trace_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
    free(list->empty);
    *list = (struct trace_list){0};
}
