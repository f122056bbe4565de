#include "preload/base/origin.h"

#include "preload/base/clock.h"
#include "preload/base/no_cancel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

struct origin origin;

static void note_words(void)
{
    int cancelling = no_cancel_begin();
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        for (ssize_t part; (part = read(file, origin.words + origin.words_length,
                                        MAX_COMMAND_BYTES - origin.words_length)) > 0;)
            origin.words_length += (size_t)part;
        close(file);
    }
    no_cancel_end(cancelling);
}

static void note(void)
{
    int saved_errno = errno;
    /* Twice, because the first time a page fault can come between the two clocks. */
    for (int i = 0; i < 2; i++) {
        origin.monotonic_ns = now_ns();
        origin.wall_ns = read_clock_ns(CLOCK_REALTIME);
    }
    fstat(STDERR_FILENO, &origin.standard_error);
    if (!getcwd(origin.folder, sizeof origin.folder))
        origin.folder[0] = '\0';
    origin.pid = getpid();
    note_words();
    errno = saved_errno;
}

void origin_note(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note);
}
