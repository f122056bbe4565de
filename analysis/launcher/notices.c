#include "analysis/launcher/notices.h"

#include "analysis/support/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct notices notices_listen(const char *job)
{
    struct notices notices = {0};
    for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++) {
        const struct sockaddr_un address = notice_address(job, kind);
        int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (listener >= 0 &&
            (setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0 ||
             bind(listener, (const struct sockaddr *)&address, sizeof address) != 0)) {
            close(listener);
            listener = -1;
        }
        notices.listeners[kind] = listener;
    }
    return notices;
}

/* Anyone can write to an abstract socket. Only root's program can have become another user. */
static char *first_of_ours(int listener)
{
    char text[NOTICE_BYTES];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    for (;;) {
        struct msghdr datagram = {.msg_iov = &(struct iovec){text, sizeof text},
                                  .msg_iovlen = 1,
                                  .msg_control = control,
                                  .msg_controllen = sizeof control};
        ssize_t length = recvmsg(listener, &datagram, 0);
        if (length < 0 || !CMSG_FIRSTHDR(&datagram))
            return NULL;
        struct ucred sender;
        memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&datagram)), sizeof sender);
        if (sender.uid == getuid() || getuid() == 0)
            return format_text("%.*s", (int)length, text);
    }
}

void notices_collect(struct notices *notices)
{
    for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++) {
        if (notices->listeners[kind] >= 0) {
            notices->first[kind] = first_of_ours(notices->listeners[kind]);
            close(notices->listeners[kind]);
        }
    }
}

void notices_release(struct notices *notices)
{
    for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++)
        free(notices->first[kind]);
}
