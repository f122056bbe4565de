/* What the library tells `syncprof run` of the traces that it could not write. Each notice is a
 * sentence in a datagram, so it needs no disk. A queue is short, so each kind has its own. */
#ifndef SYNCPROF_FORMAT_NOTICES_H
#define SYNCPROF_FORMAT_NOTICES_H

#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define NOTICE_BYTES (PATH_MAX + 256)

enum notice_kind {
    NOTICE_UNWRITTEN,  /* no file says that the process was there */
    NOTICE_CUT_SHORT,  /* its trace stops early, as the disk failed */
    NOTICE_UNRECORDED, /* it used CUDA where the library could not follow */
    NOTICE_KIND_COUNT
};

/* An abstract one, which no file stands for. Its length is that of the struct. */
static inline struct sockaddr_un notice_address(const char *job, enum notice_kind kind)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "syncprof/run/%d/%.80s", (int)kind,
             job);
    return address;
}

#endif
