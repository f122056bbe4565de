#include "analysis/doctor/overhear.h"

#include "analysis/support/measure.h"
#include "analysis/support/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MESSAGE_LEAD "syncprof: "

struct overhearing overhear_begin(void)
{
    struct overhearing overhearing = {.standard_error =
                                          fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    overhearing.log = memfd_create("messages", MFD_CLOEXEC);
    dup2(overhearing.log, STDERR_FILENO);
    return overhearing;
}

char *overhear_end(struct overhearing overhearing)
{
    char *line = overhear_last_line(overhearing.log);
    close(overhearing.log);
    dup2(overhearing.standard_error, STDERR_FILENO);
    close(overhearing.standard_error);
    return line;
}

char *overhear_last_line(int log)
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
