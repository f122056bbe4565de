/* sources_store. It knows the layout that the preload writes, and leaves any other file alone. */
#include "analysis/sources/native.h"
#include "analysis/sources/tuning.h"
#include "analysis/support/containers.h"
#include "analysis/support/measure.h"
#include "format/part_name.h"
#include "format/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define WITH_COMMA(id, text) text ","
/* A meta row's `kind` and empty `api`, between its `id` and `name`. */
#define META_MARK ",meta,,"
/* More than all the closing rows. */
#define TAIL_BYTES 1024
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

/* The end of the file, which is written anew. */
struct ending {
    bool is_compressed;
    char tail[TAIL_BYTES + 1];
    /* In the tail: the `end` row, or the gzip member that ends with it. */
    const char *bytes;
    size_t length;
    off_t position;
    /* Within those: the other rows, and the `end` row. */
    const char *rows, *row, *after_id, *after_row;
    uint64_t id, pid;
};

/* Of SYNCPROF_MAX_SIZE and SYNCPROF_KEEP. */
struct caps {
    int64_t bytes;
    bool is_for_all_parts;
};

static bool has_our_header(int file, bool *is_compressed)
{
    char expected[] = TRACE_COLUMNS(WITH_COMMA);
    char found[STORED_TEXT_OFFSET + sizeof expected - 1];
    expected[sizeof expected - 2] = '\n';
    if (pread(file, found, sizeof found, 0) != sizeof found)
        return false;
    *is_compressed = starts_as_stored_member(found, sizeof found);
    return !memcmp(found + (*is_compressed ? STORED_TEXT_OFFSET : 0), expected,
                   sizeof expected - 1);
}

static bool find_last_member(struct ending *end, size_t tail_bytes)
{
    const unsigned char *size = (const unsigned char *)end->tail + tail_bytes - 4;
    size_t text_bytes = size[0] | (size_t)size[1] << 8;
    if (!text_bytes || text_bytes + STORED_FRAME_BYTES > tail_bytes)
        return false;
    end->after_row -= MEMBER_TRAILER_BYTES;
    end->rows = end->after_row - text_bytes;
    end->bytes = end->rows - STORED_TEXT_OFFSET;
    return starts_as_stored_member(end->bytes, STORED_TEXT_OFFSET);
}

static bool read_ending(int file, off_t size, struct ending *end)
{
    static const char mark[] = META_MARK META_END ",,";
    size_t tail_bytes = (size_t)least(size, TAIL_BYTES);
    end->rows = end->tail;
    end->after_row = end->tail + tail_bytes;
    if (!has_our_header(file, &end->is_compressed) ||
        pread(file, end->tail, tail_bytes, size - (off_t)tail_bytes) != (ssize_t)tail_bytes ||
        (end->is_compressed && !find_last_member(end, tail_bytes)) || end->after_row[-1] != '\n')
        return false;
    const char *before = memrchr(end->rows, '\n', (size_t)(end->after_row - end->rows) - 1);
    if (!before)
        return false;
    end->row = before + 1;
    if (!end->is_compressed)
        end->bytes = end->rows = end->row;
    end->length = (size_t)(end->tail + tail_bytes - end->bytes);
    end->position = size - (off_t)end->length;
    char *rest = NULL;
    end->id = strtoull(end->row, &rest, 10);
    end->after_id = rest;
    if (strncmp(rest, mark, strlen(mark)) != 0)
        return false;
    end->pid = strtoull(rest + strlen(mark), NULL, 10);
    return true;
}

static void take_cap(struct caps *caps, const char *name, const char *value)
{
    bool is_keep = strcmp(name, META_KEEP) == 0;
    if (is_keep || strcmp(name, META_MAX_SIZE) == 0)
        caps->bytes = least(caps->bytes, value_of_number(value, LONG_MAX));
    caps->is_for_all_parts |= is_keep;
}

/* The rows that matter here are one line each, and have no comma in `name` or `detail`. */
static void take_meta_rows(struct sources *sources, struct caps *caps, char *lines, const char *end)
{
    for (char *row; (row = memmem(lines, (size_t)(end - lines), META_MARK, strlen(META_MARK)));) {
        row += strlen(META_MARK);
        lines = memchr(row, '\n', (size_t)(end - row));
        *lines = '\0';
        const char *last_comma = strrchr(row, ',');
        if (!last_comma)
            continue;
        const char *name = strsep(&row, ",");
        take_cap(caps, name, last_comma + 1);
        site_records_add(sources, name, last_comma + 1);
    }
}

/* Searching for the few meta rows is many times faster than reading every row. zlib gives a plain
 * file as it is. */
static bool scan(int file, struct sources *sources, struct caps *caps)
{
    int copy = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0)
        return false;
    gzFile text = gzdopen(copy, "r");
    if (!text)
        memory_exhausted();
    gzbuffer(text, SCAN_BLOCK_BYTES / 4);
    char *block = allocate_zeroed(SCAN_BLOCK_BYTES);
    size_t held = 0;
    for (int bytes;
         (bytes = gzread(text, block + held, (unsigned)(SCAN_BLOCK_BYTES - held))) > 0;) {
        const char *end = block + held + bytes;
        const char *last_line_end = memrchr(block, '\n', (size_t)(end - block));
        held = last_line_end ? (size_t)(end - last_line_end - 1) : 0;
        if (last_line_end)
            take_meta_rows(sources, caps, block, last_line_end + 1);
        memmove(block, end - held, held);
    }
    free(block);
    int error = Z_OK;
    gzerror(text, &error);
    return gzclose(text) == Z_OK && error == Z_OK;
}

/* Of the parts on one side of this one. */
static int64_t bytes_of_parts(const char *path, long step)
{
    char whole[PATH_MAX], other[PATH_MAX];
    int64_t bytes = 0;
    struct stat status;
    for (long number = part_name_parse(path, whole) + step;
         number > 0 && part_name_make(other, whole, number) && stat(other, &status) == 0;
         number += step)
        bytes += status.st_size;
    return bytes;
}

static bool may_grow_to(const char *path, int64_t bytes, struct caps caps)
{
    if (caps.is_for_all_parts)
        bytes += bytes_of_parts(path, -1) + bytes_of_parts(path, 1);
    return bytes <= caps.bytes;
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

/* Makes one member of the first so many bytes, and a stored one of the rest, as the preload would.
 * It frees the text, and the caller what it gives. */
static char *pack(char *text, size_t first_bytes, size_t *length)
{
    z_stream stream = {.next_in = (Bytef *)text, .avail_in = (uInt)first_bytes};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    size_t rest_bytes = *length - first_bytes;
    stream.avail_out = (uInt)deflateBound(&stream, first_bytes);
    uint8_t *packed = allocate_zeroed(stream.avail_out + rest_bytes + STORED_FRAME_BYTES);
    stream.next_out = packed;
    deflate(&stream, Z_FINISH);
    const char *rest = text + first_bytes;
    uint8_t *end = member_put_stored(member_put_header(stream.next_out), rest, rest_bytes);
    end = member_put_trailer(end, (uint32_t)crc32(0, (const Bytef *)rest, (uInt)rest_bytes),
                             rest_bytes);
    *length = (size_t)(end - packed);
    deflateEnd(&stream);
    free(text);
    return (char *)packed;
}

/* The new rows and then the old ending, which the caller frees; NULL if there are none. */
static char *new_ending(const struct sources *sources, const struct ending *end, size_t *length)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, length);
    if (!out)
        return NULL;
    uint64_t id = end->id;
    for (struct site_record *site = map_first(&sources->sites); site; site = map_next(site))
        if (site_needs_resolving(site) && (site->line || *site->function))
            write_source_row(out, site, id++, end->pid);
    size_t new_bytes = (size_t)ftell(out);
    fprintf(out, "%.*s%" PRIu64 "%.*s", (int)(end->row - end->rows), end->rows, id,
            (int)(end->after_row - end->after_id), end->after_id);
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed && id > end->id)
        return end->is_compressed ? pack(text, new_bytes, length) : text;
    free(text);
    return NULL;
}

static bool write_at(int file, const char *text, size_t length, off_t position)
{
    return pwrite(file, text, length, position) == (ssize_t)length;
}

/* The file grows first, so that if it cannot, no byte that it had has been touched. */
static bool replace_end(int file, const struct ending *end, const char *text, size_t length)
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
        write_at(file, end->bytes, end->length, end->position);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return replaced;
}

static bool store_in(int file, const char *path)
{
    struct stat status;
    struct ending end = {0};
    struct caps caps = {.bytes = INT64_MAX};
    /* The preload holds this lock for as long as it writes. */
    if (flock(file, LOCK_EX | LOCK_NB) || fstat(file, &status) ||
        !read_ending(file, status.st_size, &end))
        return false;
    struct sources *sources = sources_new();
    char *text = NULL;
    size_t length = 0;
    if (scan(file, sources, &caps)) {
        for (struct site_record *site = map_first(&sources->sites); site; site = map_next(site))
            site->is_wanted = true;
        native_resolve(sources);
        text = new_ending(sources, &end, &length);
    }
    bool stored = text && length > end.length && lseek(file, 0, SEEK_END) == status.st_size &&
                  may_grow_to(path, end.position + (int64_t)length, caps) &&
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
    bool stored = store_in(file, path);
    close(file);
    return stored;
}
