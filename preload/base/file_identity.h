/* Tells whether a descriptor or a name still means the file that it once did. Any thread. */
#ifndef SYNCPROF_FILE_IDENTITY_H
#define SYNCPROF_FILE_IDENTITY_H

#include <stdbool.h>
#include <sys/stat.h>

static inline bool is_open_as(int descriptor, const struct stat *file)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

static inline bool is_named_as(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

#endif
