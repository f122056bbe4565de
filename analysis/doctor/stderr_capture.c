#include "analysis/doctor/stderr_capture.h"

#include "analysis/support/measure.h"
#include "analysis/support/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MESSAGE_LEAD "syncprof: "

struct capture capture_begin(void)
{
    struct capture capture = {.standard_error =
                                  fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    capture.log = memfd_create("messages", MFD_CLOEXEC);
    dup2(capture.log, STDERR_FILENO);
    return capture;
}

char *capture_end(struct capture capture)
{
    char *line = capture_last_line(capture.log);
    close(capture.log);
    dup2(capture.standard_error, STDERR_FILENO);
    close(capture.standard_error);
    return line;
}

char *capture_last_line(int log)
{
    char tail[3 * PATH_MAX]; /* a message can name two paths */
    off_t start = most(lseek(log, 0, SEEK_END) - (off_t)sizeof tail + 1, 0);
    size_t length = (size_t)most(pread(log, tail, sizeof tail - 1, start), 0);
    while (length && strchr("\n .", tail[length - 1]))
        length--;
    tail[length] = '\0';
    const char *feed = memrchr(tail, '\n', length);
    const char *line = feed ? feed + 1 : tail;
    bool is_ours = strncmp(line, MESSAGE_LEAD, strlen(MESSAGE_LEAD)) == 0;
    return copy_text(is_ours ? line + strlen(MESSAGE_LEAD) : line);
}
