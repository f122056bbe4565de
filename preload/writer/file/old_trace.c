#include "preload/writer/file/old_trace.h"

#include "format/keys.h"
#include "format/part_name.h"
#include "preload/base/settings.h"
#include "preload/base/tuning.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rows that tell whose it is come first, and `end` last. */
#define END_BYTES 1024

struct ends {
    bool is_trace;
    char head[END_BYTES + 1], tail[END_BYTES + 1];
};

/* In a compressed trace those rows are legible too, but among other bytes. */
static bool read_as_text(int file, char text[END_BYTES + 1], int64_t offset)
{
    ssize_t length = pread(file, text, END_BYTES, offset);
    for (ssize_t i = 0; i < length; i++) {
        if (!text[i])
            text[i] = ' ';
    }
    return length >= 0;
}

static struct ends read_ends(const char *path)
{
    struct ends ends = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return ends;
    struct stat status;
    ssize_t length = read(file, ends.head, END_BYTES);
    ends.is_trace = length >= 0 && starts_as_trace(ends.head, (size_t)length);
    ends.is_trace &= fstat(file, &status) == 0 && read_as_text(file, ends.head, 0) &&
                     read_as_text(file, ends.tail, max_ns(status.st_size - END_BYTES, 0));
    close(file);
    return ends;
}

/* With a NULL value, any will do. */
static bool has_meta(const char *rows, const char *key, const char *value)
{
    char mark[48];
    snprintf(mark, sizeof mark, ",meta,,%s,", key);
    const char *row = strstr(rows, mark);
    const char *end = row ? strchr(row, '\n') : NULL;
    if (!end || !value)
        return end;
    const char *cell = (const char *)memrchr(row, ',', (size_t)(end - row)) + 1;
    return strlen(value) == (size_t)(end - cell) && strncmp(cell, value, strlen(value)) == 0;
}

static bool is_this_ranks(const struct ends *ends)
{
    char rank[24];
    snprintf(rank, sizeof rank, "%ld", settings.rank);
    return has_meta(ends->head, META_RANK, rank);
}

bool old_file_is_trace(const char *path)
{
    return read_ends(path).is_trace;
}

/* 0 if it does not say. */
static long pid_in(const struct ends *ends)
{
    static const char mark[] = ",meta,," META_PROCESS_START ",,";
    const char *row = strstr(ends->head, mark);
    return row ? strtol(row + strlen(mark), NULL, 10) : 0;
}

long old_trace_unranked_pid(const char *path)
{
    struct ends ends = read_ends(path);
    return has_meta(ends.head, META_RANK, NULL) ? 0 : pid_in(&ends);
}

long old_trace_relatives_pid(const char *path)
{
    struct ends ends = read_ends(path);
    return *settings.family && has_meta(ends.head, META_FAMILY, settings.family) ? pid_in(&ends)
                                                                                 : 0;
}

bool old_trace_is_of_this_run(const char *path)
{
    struct ends ends = read_ends(path);
    /* Another rank may have ended before this one began. */
    return has_meta(ends.head, META_JOB, settings.job) ||
           (pid_in(&ends) == settings.pid &&
            has_meta(ends.head, META_PROCESS_START, settings.process_start)) ||
           (settings.rank >= 0 && !is_this_ranks(&ends) &&
            has_meta(ends.head, META_LAUNCH, settings.launch));
}

/* Ranks start together, so of those that are given one name only the one that wrote the old file
 * replaces it. */
bool old_trace_may_be_live(const char *path)
{
    struct ends ends = read_ends(path);
    return (settings.ranks > 1 && !is_this_ranks(&ends)) ||
           (has_meta(ends.head, META_FORMAT, NULL) && !has_meta(ends.tail, META_END, NULL));
}

/* Of several who try at once, only one can link. */
bool old_trace_move_aside(const char *path, long pid)
{
    static char aside[PATH_MAX];
    struct stat status;
    return pid > 0 && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           part_name_vary(aside, path, pid, 1) && link(path, aside) == 0 && unlink(path) == 0;
}
