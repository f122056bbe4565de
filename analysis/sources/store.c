/* sources_store. It knows the layout that the preload writes, and leaves any other file alone. */
#include "analysis/sources/native.h"
#include "analysis/sources/tuning.h"
#include "analysis/support/containers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define WITH_COMMA(id, text) text ","
/* A meta row's `kind` and empty `api`, between its `id` and `name`. */
#define META_MARK ",meta,,"
#define END_ROW_BYTES 256

struct end_row {
    off_t position;
    size_t length;
    char text[END_ROW_BYTES + 1];
    uint64_t id, pid;
    const char *after_id;
};

static bool has_our_header(int file)
{
    char expected[] = TRACE_COLUMNS(WITH_COMMA);
    char found[sizeof expected - 1];
    expected[sizeof found - 1] = '\n';
    return pread(file, found, sizeof found, 0) == sizeof found &&
           memcmp(found, expected, sizeof found) == 0;
}

static bool read_end_row(int file, off_t size, struct end_row *end)
{
    static const char mark[] = META_MARK META_END ",,";
    char tail[END_ROW_BYTES];
    if (size < END_ROW_BYTES ||
        pread(file, tail, sizeof tail, size - END_ROW_BYTES) != sizeof tail ||
        tail[sizeof tail - 1] != '\n')
        return false;
    const char *before = memrchr(tail, '\n', sizeof tail - 1);
    if (!before)
        return false;
    end->length = (size_t)(tail + sizeof tail - before - 1);
    end->position = size - (off_t)end->length;
    *(char *)mempcpy(end->text, before + 1, end->length) = '\0';
    char *rest = NULL;
    end->id = strtoull(end->text, &rest, 10);
    end->after_id = rest;
    if (strncmp(rest, mark, strlen(mark)) != 0)
        return false;
    end->pid = strtoull(rest + strlen(mark), NULL, 10);
    return true;
}

/* The rows that matter here are one line each, and have no comma in `name` or `detail`. */
static void take_meta_rows(struct sources *sources, char *lines, const char *end)
{
    for (char *name; (name = memmem(lines, (size_t)(end - lines), META_MARK, strlen(META_MARK)));) {
        name += strlen(META_MARK);
        lines = memchr(name, '\n', (size_t)(end - name));
        *lines = '\0';
        char *last_comma = strrchr(name, ',');
        if (last_comma)
            site_records_add(sources, strsep(&name, ","), last_comma + 1);
    }
}

/* Searching for the few meta rows is many times faster than reading every row. */
static bool scan(int file, off_t size, struct sources *sources)
{
    char *block = allocate_zeroed(SCAN_BLOCK_BYTES);
    off_t position = 0;
    for (ssize_t bytes;
         position < size && (bytes = pread(file, block, SCAN_BLOCK_BYTES, position)) > 0;) {
        const char *last_line_end = memrchr(block, '\n', (size_t)bytes);
        position += last_line_end ? last_line_end + 1 - block : bytes;
        if (last_line_end)
            take_meta_rows(sources, block, last_line_end + 1);
    }
    free(block);
    return position == size;
}

static void write_encoded(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte <= ' ' || byte > '~' || strchr("%=,;\"", byte))
            fprintf(out, "%%%02X", byte);
        else
            fputc(byte, out);
    }
}

static void write_source_row(FILE *out, const struct site_record *site, uint64_t id, uint64_t pid)
{
    fprintf(out, "%" PRIu64 META_MARK META_SOURCE ",,%" PRIu64, id, pid);
    for (int column = COLUMN_PID; column < COLUMN_SITE; column++)
        fputc(',', out);
    fputs(strchr(TRACE_GUARDED_FIRST_CHARACTERS, *site->cell) ? "\"'" : "\"", out);
    for (const char *next = site->cell; *next; next++)
        fputs(*next == '"' ? "\"\"" : (char[]){*next, '\0'}, out);
    fputc('"', out);
    for (int column = COLUMN_SITE; column < COLUMN_DETAIL; column++)
        fputc(',', out);
    write_encoded(out, DETAIL_CELL "=", site->cell);
    if (site->line) {
        write_encoded(out, " " DETAIL_PATH "=", site->path);
        fprintf(out, " " DETAIL_LINE "=%" PRId64, site->line);
    }
    write_encoded(out, " " DETAIL_FUNCTION "=", site->function);
    for (int column = COLUMN_DETAIL + 1; column < COLUMN_COUNT; column++)
        fputc(',', out);
    fputc('\n', out);
}

/* The new rows and then `end`, which the caller frees; NULL if there are none. */
static char *new_ending(const struct sources *sources, const struct end_row *end, size_t *length)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, length);
    if (!out)
        return NULL;
    uint64_t id = end->id;
    for (struct site_record *site = map_first(&sources->sites); site; site = map_next(site))
        if (site_needs_resolving(site) && (site->line || *site->function))
            write_source_row(out, site, id++, end->pid);
    fprintf(out, "%" PRIu64 "%s", id, end->after_id);
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed && id > end->id)
        return text;
    free(text);
    return NULL;
}

static bool write_at(int file, const char *text, size_t length, off_t position)
{
    return pwrite(file, text, length, position) == (ssize_t)length;
}

/* The file grows first, so that if it cannot, no byte that it had has been touched. */
static bool replace_end(int file, const struct end_row *end, const char *text, size_t length)
{
    off_t size = end->position + (off_t)end->length;
    struct rlimit most;
    if (getrlimit(RLIMIT_FSIZE, &most) || (rlim_t)end->position + length > most.rlim_cur)
        return false;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    bool replaced = write_at(file, text + end->length, length - end->length, size) &&
                    write_at(file, text, end->length, end->position);
    if (!replaced && ftruncate(file, size) == 0)
        write_at(file, end->text, end->length, end->position);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return replaced;
}

static bool store_in(int file)
{
    struct stat status;
    struct end_row end;
    /* The preload holds this lock for as long as it writes. */
    if (flock(file, LOCK_EX | LOCK_NB) || fstat(file, &status) || !has_our_header(file) ||
        !read_end_row(file, status.st_size, &end))
        return false;
    struct sources *sources = sources_new();
    char *text = NULL;
    size_t length = 0;
    if (scan(file, status.st_size, sources)) {
        for (struct site_record *site = map_first(&sources->sites); site; site = map_next(site))
            site->is_wanted = true;
        native_resolve(sources);
        text = new_ending(sources, &end, &length);
    }
    bool stored = text && length > end.length && lseek(file, 0, SEEK_END) == status.st_size &&
                  replace_end(file, &end, text, length);
    free(text);
    sources_free(sources);
    return stored;
}

bool sources_store(const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    int opened = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (opened < 0)
        return false;
    /* In the place of a closed stderr, it would have a message written over its header. */
    int file = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(opened);
    if (file < 0)
        return false;
    bool stored = store_in(file);
    close(file);
    return stored;
}
