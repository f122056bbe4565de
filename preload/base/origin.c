#include "preload/base/origin.h"

#include "preload/base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

struct origin origin;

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
    errno = saved_errno;
}

void origin_note(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note);
}
