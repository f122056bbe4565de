#include "preload/session/doorbell.h"

#include "preload/base/clock.h"
#include "preload/base/io_thread.h"
#include "preload/base/tuning.h"
#include "preload/writer/file/descriptor.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define PREFIX "\0syncprof/pid/"
#define SOCKET_TYPE (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)
#define MOST_WAITING 8

/* In the I/O thread's own table, with which they close. */
static int bell = -1, caller = -1;

static struct sockaddr_un address_of(pid_t pid)
{
    struct sockaddr_un address = {AF_UNIX, PREFIX};
    memcpy(address.sun_path + sizeof PREFIX - 1, &pid, sizeof pid);
    return address;
}

/* By raw calls, since `kill` is no cancellation point. */
void doorbell_ring(pid_t pid)
{
    int saved_errno = errno;
    const struct sockaddr_un address = address_of(pid);
    struct timespec patience = to_timespec(DOORBELL_DEADLINE_NS);
    struct pollfd line = {.fd = (int)syscall(SYS_socket, AF_UNIX, SOCKET_TYPE, 0),
                          .events = POLLIN};
    if (line.fd >= 0) {
        bool is_waiting = syscall(SYS_connect, line.fd, &address, sizeof address) == 0;
        /* A signal cuts it short, and the kernel then leaves the time that remains. */
        while (is_waiting)
            is_waiting = syscall(SYS_ppoll, &line, 1, &patience, NULL, 0) < 0 && errno == EINTR;
        syscall(SYS_close, line.fd);
    }
    errno = saved_errno;
}

static void install(void *unused)
{
    (void)unused;
    const struct sockaddr_un address = address_of(getpid());
    int made = descriptor_is_private() ? socket(AF_UNIX, SOCKET_TYPE, 0) : -1;
    if (made >= 0 && bind(made, (const struct sockaddr *)&address, sizeof address) == 0 &&
        listen(made, MOST_WAITING) == 0)
        bell = made;
    else if (made >= 0)
        close(made);
}

void doorbell_install(void)
{
    io_thread_run(install, NULL);
}

static void take_caller(void *unused)
{
    (void)unused;
    caller = accept4(bell, NULL, NULL, SOCK_CLOEXEC);
}

bool doorbell_has_rung(void)
{
    if (bell >= 0 && caller < 0)
        io_thread_run(take_caller, NULL);
    return caller >= 0;
}

static void release_caller(void *unused)
{
    (void)unused;
    close(caller);
    caller = -1;
}

void doorbell_answer(void)
{
    if (caller >= 0)
        io_thread_run(release_caller, NULL);
}
