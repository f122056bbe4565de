#include "analysis/input/rows.h"

#include "analysis/input/csv/reader.h"
#include "analysis/input/nsys/reader.h"
#include "analysis/input/parts/parts.h"
#include "analysis/input/torch/reader.h"
#include "analysis/support/containers.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

static bool read_csv(struct input *input, row_taker *take, void *context, struct ending *ending,
                     struct problem *problem)
{
    struct reader *reader = reader_open(input, problem);
    if (!reader)
        return false;
    enum row_answer answer = take ? ROW_TAKEN : ROW_IS_LAST_WANTED;
    enum read_result result = READ_OK;
    struct row row;
    while (answer == ROW_TAKEN && (result = reader_next(reader, &row, problem)) == READ_OK)
        answer = take(context, &row, problem);
    bool is_read = answer != ROW_REFUSED && result != READ_FAILED;
    if (!is_read)
        reader_blame(reader, problem);
    else if (ending)
        *ending = reader_ending(reader);
    reader_close(reader);
    return is_read;
}

/* Two signs, since a title above a table may well start with a bracket. */
static bool starts_as_json(const char *head, size_t length)
{
    char signs[2] = "";
    size_t count = 0;
    /* Byte order marks and the zeros of UTF-16 are passed over with the spaces. */
    for (size_t i = 0; i < length && count < sizeof signs; i++)
        if (!strchr(" \t\r\n" BYTE_ORDER_MARK "\xFE\xFF", head[i]))
            signs[count++] = head[i];
    return count == sizeof signs && ((*signs == '{' && strchr("\"}", signs[1])) ||
                                     (*signs == '[' && strchr("{[]", signs[1])));
}

/* Other JSON lies beside traces, such as our own reports and timelines. */
static bool starts_as_torchs(const char *head, size_t length)
{
    static const char *const signs[] = {
        "\"schemaVersion\"", "\"deviceProperties\"", "\"distributedInfo\"", "\"computeProperties\"",
        "\"External id\"",   "\"cuda_runtime\"",     "\"Python id\""};
    if (!starts_as_json(head, length))
        return false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (memmem(head, length, signs[i], strlen(signs[i])))
            return true;
    return false;
}

/* An input whose first bytes have been looked at. */
struct source {
    struct input *input;
    char *file;
    int64_t pid; /* that the path asks for; or UNMEASURED */
    const char *head;
    size_t length;
};

/* It is to be closed even if this fails. */
static bool source_open(struct source *source, const char *path, struct problem *problem)
{
    *source = (struct source){0};
    source->file = input_file_of(path, &source->pid);
    source->input = input_open(source->file, problem);
    ssize_t length = source->input ? input_peek(source->input, &source->head, problem) : -1;
    source->length = (size_t)or_zero(length);
    return length >= 0;
}

static void source_close(struct source *source)
{
    if (source->input)
        input_close(source->input);
    free(source->file);
}

static bool has_export(const char *report)
{
    const char *dot = strrchr(report, '.');
    char *export = format_text("%.*s.sqlite", (int)(dot ? dot - report : 0), report);
    bool exists = access(export, F_OK) == 0;
    append_text(&export, ".gz");
    exists |= access(export, F_OK) == 0;
    free(export);
    return exists;
}

static bool holds_foreign_trace(const struct source *source)
{
    struct problem problem;
    if (nsys_is_unexported(source->file, source->head, source->length, &problem))
        return !has_export(source->file);
    /* One that is named as TensorBoard's are counts even if it is damaged, to be refused later. */
    if (!starts_as_sqlite(source->head, source->length))
        return starts_as_torchs(source->head, source->length) ||
               fnmatch("*.pt.trace.json?(.gz)", source->file, FNM_EXTMATCH) == 0;
    return nsys_is_export(source->file, source->input);
}

bool rows_are_foreign(const char *path)
{
    struct source source = {0};
    bool is_foreign = input_can_be_read_again(path) &&
                      source_open(&source, path, &(struct problem){0}) &&
                      holds_foreign_trace(&source);
    source_close(&source);
    return is_foreign;
}

/* Far quicker than reading it. It can miss one, as between two chunks. */
static bool shows_cuda(const struct source *source, struct problem *problem)
{
    static const char sign[] = "\"correlation\"";
    size_t processes = 0;
    if (starts_as_sqlite(source->head, source->length)) {
        free(nsys_list_processes(source->file, source->input, &processes, problem));
        return processes;
    }
    char *chunk = allocate_zeroed(CHUNK_BYTES);
    ssize_t length = 0;
    while ((length = input_read(source->input, chunk, CHUNK_BYTES, problem)) > 0 &&
           !memmem(chunk, (size_t)length, sign, strlen(sign)))
        continue;
    free(chunk);
    return length > 0;
}

static enum row_answer want_none(void *context, const struct row *row, struct problem *problem)
{
    (void)context, (void)row, (void)problem;
    return ROW_IS_LAST_WANTED;
}

bool rows_lack_cuda(const char *path, struct problem *problem)
{
    struct source source;
    bool has_cuda = source_open(&source, path, problem) && shows_cuda(&source, problem);
    source_close(&source);
    return !has_cuda && !rows_read(path, want_none, NULL, NULL, problem) && problem->no_trace;
}

void rows_list_traces(const char *path, path_taker *add, void *context)
{
    struct source source = {0};
    struct problem problem; /* which reading it will meet again */
    size_t count = 0;
    int64_t *pids = NULL;
    if (!parts_named(path) && input_can_be_read_again(path) &&
        source_open(&source, path, &problem) && source.pid == UNMEASURED &&
        starts_as_sqlite(source.head, source.length))
        pids = nsys_list_processes(source.file, source.input, &count, &problem);
    source_close(&source);
    if (count < 2)
        add(context, path);
    for (size_t i = 0; count > 1 && i < count; i++) {
        char *one = format_text("%s%c%" PRId64, path, PROCESS_MARK, pids[i]);
        add(context, one);
        free(one);
    }
    free(pids);
}

static bool read_own_file(const char *path, row_taker *take, void *context, struct ending *ending,
                          struct problem *problem)
{
    struct source source;
    bool is_read = source_open(&source, path, problem) &&
                   read_csv(source.input, take, context, ending, problem);
    source_close(&source);
    return is_read;
}

void rows_gather_parts(char *const *paths, size_t count, path_taker *add, void *context)
{
    parts_gather(paths, count, read_own_file, add, context);
}

bool rows_are_joined(const char *path)
{
    const struct part_set *parts = parts_named(path);
    return parts && parts->count > 1;
}

/* Leaves `import` NULL if the rows are ours, and have been given. */
static bool read_source(const struct source *source, struct import **import, row_taker *take,
                        void *context, struct ending *ending, struct problem *problem)
{
    if (take && starts_as_sqlite(source->head, source->length))
        return nsys_read(source->file, source->input, source->pid,
                         *import = import_new("Nsight Systems"), problem);
    if (source->pid != UNMEASURED)
        return FAIL(problem, 0, "only an export of Nsight Systems has processes to choose from");
    if (take && starts_as_json(source->head, source->length))
        return torch_read(source->input, *import = import_new(PROFILER_TORCH), problem);
    bool is_read = read_csv(source->input, take, context, ending, problem);
    if (!is_read && take)
        nsys_is_unexported(source->file, source->head, source->length, problem);
    return is_read;
}

bool rows_read(const char *path, row_taker *take, void *context, struct ending *ending,
               struct problem *problem)
{
    const struct part_set *parts = take ? parts_named(path) : NULL;
    if (parts)
        return parts_read(parts, read_own_file, take, context, ending, problem);
    struct source source;
    struct import *import = NULL;
    bool is_read = source_open(&source, path, problem) &&
                   read_source(&source, &import, take, context, ending, problem);
    source_close(&source);
    if (!import)
        return is_read;
    if (ending)
        *ending = (struct ending){.header_line = 1};
    is_read = is_read && import_give_rows(import, take, context, problem);
    import_free(import);
    return is_read;
}
