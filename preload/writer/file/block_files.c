#include "preload/writer/file/block_files.h"

#include "format/trace_name.h"
#include "preload/base/io_thread.h"
#include "preload/base/tuning.h"
#include "preload/writer/file/audience.h"
#include "preload/writer/file/gzip.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct block_file {
    const char *path;
    char *buffer;
    size_t buffered;
    int64_t rows;
    int error;
} files[MAX_BLOCKS];

void block_file_open(int place, const char *path)
{
    char *buffer = malloc(FILE_BUFFER_BYTES);
    files[place] = (struct block_file){path, buffer, .error = buffer ? 0 : ENOMEM};
}

/* It is opened for each write, so there is no descriptor for a fork or the program to meet. */
static void append_buffer(void *data)
{
    struct block_file *file = data;
    struct bytes bytes = {file->buffer, file->buffered};
    if (trace_name_is_compressed(file->path))
        bytes = gzip_pack(bytes, FILE_BUFFER_BYTES);
    int descriptor = open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    errno = descriptor < 0 ? errno : ENOSPC; /* which is what a short write means */
    if (descriptor < 0 || write(descriptor, bytes.start, bytes.length) != (ssize_t)bytes.length)
        file->error = errno;
    if (descriptor >= 0 && close(descriptor) != 0 && !file->error)
        file->error = errno;
}

static void flush(struct block_file *file)
{
    if (file->buffered && !file->error)
        io_thread_run(append_buffer, file);
    file->buffered = 0;
}

/* No piece is longer than the trace's buffer, from which it comes. */
void block_files_append(uint32_t audience, const char *bytes, size_t length)
{
    for (int place = 0; (audience & ~AUDIENCE_TRACE) >> place; place++) {
        struct block_file *file = &files[place];
        if (!(audience & AUDIENCE_BLOCK(place)) || file->error)
            continue;
        if (length > FILE_BUFFER_BYTES - file->buffered)
            flush(file);
        memcpy(file->buffer + file->buffered, bytes, length);
        file->buffered += length;
    }
}

void block_files_count_row(uint32_t audience)
{
    for (int place = 0; (audience & ~AUDIENCE_TRACE) >> place; place++)
        files[place].rows += (audience & AUDIENCE_BLOCK(place)) != 0;
}

int64_t block_file_rows(int place)
{
    return files[place].rows;
}

void block_files_flush(void)
{
    for (int place = 0; place < MAX_BLOCKS; place++)
        flush(&files[place]);
}

int block_file_close(int place)
{
    flush(&files[place]);
    free(files[place].buffer);
    files[place].buffer = NULL;
    return files[place].error;
}
