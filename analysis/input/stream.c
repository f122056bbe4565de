#include "analysis/input/stream.h"

#include "analysis/support/measure.h"
#include "analysis/support/memory.h"
#include "analysis/support/progress.h"
#include "analysis/support/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define GZIP_MAGIC "\x1F\x8B"
#define GZIP_MAGIC_BYTES 2
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
/* 16 MiB, which does not hold a refusal up. */
#define BLAME_CHUNKS 256

struct input {
    FILE *file;
    char *name;
    int64_t read_bytes, total_bytes;
    _Atomic int64_t used_bytes;
    bool is_gzip, inside_member;
    z_stream stream; /* in a plain file, it only holds the bytes read in search of the magic */
    unsigned char packed[CHUNK_BYTES];
    char head[CHUNK_BYTES];
    size_t head_bytes, head_given;
};

static ssize_t read_file(struct input *input, void *to, size_t room, struct problem *problem)
{
    size_t length = feof(input->file) ? 0 : fread(to, 1, room, input->file);
    if (ferror(input->file)) {
        problem_set(problem, 0, "%s",
                    errno == EISDIR ? "this is a folder; name the traces in it" : strerror(errno));
        return -1;
    }
    input->read_bytes += (int64_t)length;
    return (ssize_t)length;
}

static bool read_packed(struct input *input, size_t room, struct problem *problem)
{
    ssize_t length = read_file(input, input->packed, room, problem);
    input->stream.next_in = input->packed;
    input->stream.avail_in = length > 0 ? (uInt)length : 0;
    return length >= 0;
}

char *input_file_of(const char *path, int64_t *pid)
{
    const char *mark = strrchr(path, PROCESS_MARK);
    *pid = UNMEASURED;
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "0123456789")] || access(path, F_OK) == 0)
        return copy_text(path);
    *pid = strtoll(mark + 1, NULL, 10);
    return format_text("%.*s", (int)(mark - path), path);
}

bool input_can_be_read_again(const char *path)
{
    struct stat status;
    char *file = input_file_of(path, &(int64_t){0});
    bool is_regular =
        !is_standard_input(file) && stat(file, &status) == 0 && S_ISREG(status.st_mode);
    free(file);
    return is_regular;
}

struct input *input_open(const char *path, struct problem *problem)
{
    FILE *file = is_standard_input(path) ? stdin : fopen(path, "re");
    if (!file) {
        problem_set(problem, 0, "%s", strerror(errno));
        return NULL;
    }
    /* A buffer would split each read of a chunk in two. */
    setvbuf(file, NULL, _IONBF, 0);
    struct input *input = allocate_zeroed(sizeof *input);
    input->file = file;
    input->name = copy_text(input_name(path));
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode))
        input->total_bytes = status.st_size;
    if (!read_packed(input, GZIP_MAGIC_BYTES, problem)) {
        input_close(input);
        return NULL;
    }
    input->is_gzip = memcmp(input->packed, GZIP_MAGIC, GZIP_MAGIC_BYTES) == 0;
    if (input->is_gzip && inflateInit2(&input->stream, GZIP_WINDOW_BITS) != Z_OK)
        memory_exhausted();
    return input;
}

/* gzread would do this too, but it drops in silence whatever follows the last member. */
static ssize_t read_gzip(struct input *input, char *to, size_t room, struct problem *problem)
{
    z_stream *stream = &input->stream;
    stream->next_out = (unsigned char *)to;
    stream->avail_out = (uInt)room;
    for (int result = Z_OK; stream->avail_out && result != Z_BUF_ERROR;) {
        if (!stream->avail_in && !read_packed(input, sizeof input->packed, problem))
            return -1;
        input->inside_member |= stream->avail_in > 0;
        result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR)
            memory_exhausted();
        if (result == Z_STREAM_END) {
            input->inside_member = false;
            inflateReset(stream);
        } else if (result != Z_OK && result != Z_BUF_ERROR) {
            problem_set(problem, 0, "the gzip data is damaged (%s)",
                        stream->msg ? stream->msg : zError(result));
            return -1;
        }
    }
    return (ssize_t)(room - stream->avail_out);
}

static ssize_t read_plain(struct input *input, char *to, size_t room, struct problem *problem)
{
    size_t held = 0;
    for (; input->stream.avail_in && held < room; input->stream.avail_in--)
        to[held++] = (char)*input->stream.next_in++;
    ssize_t length = read_file(input, to + held, room - held, problem);
    return length < 0 ? -1 : length + (ssize_t)held;
}

void input_show_progress(const struct input *input)
{
    if (thread_is_main())
        progress_show(input->name, input->used_bytes, input->total_bytes);
}

ssize_t input_read(struct input *input, char *to, size_t room, struct problem *problem)
{
    size_t held = input->head_bytes - input->head_given;
    held = held < room ? held : room;
    memcpy(to, input->head + input->head_given, held);
    input->head_given += held;
    ssize_t length =
        (input->is_gzip ? read_gzip : read_plain)(input, to + held, room - held, problem);
    input->used_bytes = input->read_bytes - input->stream.avail_in;
    if (length > 0 || held)
        input_show_progress(input);
    return length < 0 ? -1 : length + (ssize_t)held;
}

ssize_t input_peek(struct input *input, const char **head, struct problem *problem)
{
    ssize_t length = input->head_bytes ? (ssize_t)input->head_bytes
                                       : (input->is_gzip ? read_gzip : read_plain)(
                                             input, input->head, sizeof input->head, problem);
    input->head_bytes = length > 0 ? (size_t)length : 0;
    *head = input->head;
    return length;
}

int64_t input_file_bytes(const struct input *input)
{
    return input->total_bytes;
}

int64_t input_plain_bytes(const struct input *input)
{
    return input->is_gzip || input->file == stdin ? 0 : input->total_bytes;
}

bool input_is_cut(const struct input *input)
{
    return input->inside_member;
}

void input_blame(struct input *input, struct problem *problem)
{
    if (!input->is_gzip)
        return;
    char *discarded = allocate_zeroed(CHUNK_BYTES);
    for (int i = 0; i < BLAME_CHUNKS && read_gzip(input, discarded, CHUNK_BYTES, problem) > 0;)
        i++;
    free(discarded);
}

void input_close(struct input *input)
{
    if (thread_is_main())
        progress_erase();
    if (input->is_gzip)
        inflateEnd(&input->stream);
    if (input->file != stdin)
        fclose(input->file);
    free(input->name);
    free(input);
}
