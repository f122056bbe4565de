#include "tests/stress/progress.h"

#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct progress *progress_open(const char *path)
{
    struct progress *progress = MAP_FAILED;
    int file = open(path, O_RDWR | O_CREAT, 0600);
    if (file >= 0 && ftruncate(file, sizeof *progress) == 0)
        progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                        file, 0);
    if (progress == MAP_FAILED)
        err(1, "%s", path);
    close(file);
    return progress;
}
