#include "analysis/launcher/traces.h"

#include "analysis/input/rows.h"
#include "analysis/input/stream.h"
#include "analysis/support/files.h"
#include "analysis/support/output.h"
#include "format/settings.h"
#include "format/trace_name.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

/* The `job` row is among the first few. Looking no further keeps old, large traces cheap. */
#define JOB_SEARCH_ROWS 64

static bool is_placeholder(const char *text)
{
    return text[0] == '%' && text[1] && strchr("phr", text[1]);
}

/* Steps over one character of a pattern that is not a placeholder, and gives it. */
static char next_literal(const char **cursor)
{
    if ((*cursor)[0] == '%' && (*cursor)[1] == '%')
        ++*cursor;
    return *(*cursor)++;
}

const char *traces_pattern(const char *output)
{
    output = output ? output : getenv(OUTPUT_VARIABLE);
    return output && *output ? output : TRACE_DEFAULT_PATTERN;
}

char *traces_literal(const char *path)
{
    char *pattern = allocate_zeroed(2 * strlen(path) + 1);
    for (char *end = pattern; *path; path++) {
        if (*path == '%')
            *end++ = '%';
        *end++ = *path;
    }
    return pattern;
}

static char *absolute_pattern(const char *pattern)
{
    if (*pattern == '/')
        return copy_text(pattern);
    char *folder = getcwd(NULL, 0);
    if (!folder) {
        message("cannot find the current folder: %s", strerror(errno));
        return NULL;
    }
    char *absolute = traces_literal(folder);
    append_text(&absolute, "%s%s", folder[1] ? "/" : "", pattern);
    free(folder);
    return absolute;
}

/* Gives 0, or the error that writing would meet. Shortens `path` to the part that is at fault. */
static int writing_error(char *path, const char *unexpanded)
{
    struct stat status;
    if (!*unexpanded && stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return EISDIR;
        return access(path, W_OK) == 0 ? 0 : errno;
    }
    /* The slash stays, so that a file in the place of the folder is an error too. */
    strrchr(path, '/')[1] = '\0';
    /* A folder such as %h is known only to each process, so only its parent can be checked. */
    bool holds_trace = !strchr(unexpanded, '/');
    return access(path, holds_trace ? W_OK | X_OK : X_OK) == 0 ? 0 : errno;
}

/* The library appends to a log that is the program's output. */
static bool holds_something_else(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || is_our_own_output(&status))
        return false;
    char head[128];
    FILE *file = fopen(path, "re");
    bool is_ours = file && starts_as_trace(head, fread(head, 1, sizeof head, file));
    if (file)
        fclose(file);
    return !is_ours && status.st_size && !rows_read(path, NULL, NULL, NULL, &(struct problem){0});
}

static bool check_writable(const char *pattern)
{
    char *path = allocate_zeroed(strlen(pattern) + 1);
    for (char *end = path; *pattern && !is_placeholder(pattern);)
        *end++ = next_literal(&pattern);
    int error = writing_error(path, pattern);
    if (error)
        message("cannot write a trace to %s: %s", path, strerror(error));
    bool is_taken = !error && !*pattern && holds_something_else(path);
    if (is_taken)
        message("%s is not a trace, and the trace would overwrite it; give -o another name", path);
    free(path);
    return !error && !is_taken;
}

char *traces_prepare(const char *pattern)
{
    char *absolute = absolute_pattern(pattern);
    if (!absolute || check_writable(absolute))
        return absolute;
    free(absolute);
    return NULL;
}

static char *glob_of(const char *pattern)
{
    char *wildcard = allocate_zeroed(2 * strlen(pattern) + 1);
    for (char *end = wildcard; *pattern;) {
        if (is_placeholder(pattern)) {
            *end++ = '*';
            pattern += 2;
            continue;
        }
        if (strchr("*?[\\", *pattern))
            *end++ = '\\';
        *end++ = next_literal(&pattern);
    }
    return wildcard;
}

struct job_search {
    const char *job;
    int rows;
    bool is_found;
};

static enum row_answer look_for_job(void *context, const struct row *row, struct problem *problem)
{
    (void)problem;
    struct job_search *search = context;
    bool is_job = row_is_meta(row, META_JOB);
    search->is_found = is_job && strcmp(row->detail, search->job) == 0;
    return is_job || ++search->rows == JOB_SEARCH_ROWS ? ROW_IS_LAST_WANTED : ROW_TAKEN;
}

static bool belongs_to(const char *path, const char *job)
{
    struct job_search search = {.job = job};
    struct problem ignored;
    /* Opening a pipe would block. */
    return input_can_be_read_again(path) &&
           rows_read(path, look_for_job, &search, NULL, &ignored) && search.is_found;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

struct trace_list traces_named_by(const char *pattern)
{
    /* A part adds its number, and a process whose name is taken its pid, before the extension or
     * else at the end. */
    char *plain = glob_of(pattern);
    const char *extension = trace_name_extension(plain);
    int stem_length = (int)(extension - plain);
    char *wildcards[] = {plain, format_text("%.*s.*%s", stem_length, plain, extension),
                         format_text("%s.*", plain)};

    struct trace_list named = {0};
    struct file_set seen = {0};
    for (size_t i = 0; i < COUNT_OF(wildcards); i++) {
        glob_t found = {0};
        if (glob(wildcards[i], GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
            memory_exhausted();
        for (size_t j = 0; j < found.gl_pathc; j++)
            if (file_set_add(&seen, found.gl_pathv[j]))
                trace_list_add(&named, found.gl_pathv[j]);
        globfree(&found);
        free(wildcards[i]);
    }
    file_set_clear(&seen);
    sort_array(named.paths, named.count, sizeof *named.paths, by_name);
    return named;
}

struct trace_list traces_find(const char *pattern, const char *job)
{
    struct trace_list named = traces_named_by(pattern), traces = {0};
    for (size_t i = 0; i < named.count; i++)
        if (belongs_to(named.paths[i], job))
            trace_list_add(&traces, named.paths[i]);
    trace_list_release(&named);
    return traces;
}
