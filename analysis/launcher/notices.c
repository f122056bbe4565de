#include "analysis/launcher/notices.h"

#include "analysis/support/memory.h"
#include "format/notices.h"

#include <stdlib.h>
#include <unistd.h>

int notices_listen(const char *job)
{
    const struct sockaddr_un address = notice_address(job);
    int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) == 0)
        return listener;
    close(listener);
    return -1;
}

struct notices notices_collect(int listener)
{
    struct notices notices = {0};
    if (listener < 0)
        return notices;
    char text[NOTICE_BYTES];
    for (ssize_t length; (length = recv(listener, text, sizeof text - 1, 0)) > 0;) {
        text[length] = '\0';
        char **first = *text == NOTICE_UNWRITTEN   ? &notices.unwritten
                       : *text == NOTICE_CUT_SHORT ? &notices.cut_short
                                                   : &notices.unrecorded;
        *first = *first ? *first : copy_text(text + 1);
    }
    close(listener);
    return notices;
}

void notices_release(struct notices *notices)
{
    free(notices->unwritten);
    free(notices->cut_short);
    free(notices->unrecorded);
}
