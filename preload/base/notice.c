#include "preload/base/notice.h"

#include "preload/base/no_cancel.h"
#include "preload/base/settings.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

void notice_send(enum notice_kind kind, const char *format, ...)
{
    const char *job = settings_variable(JOB_VARIABLE);
    if (!job)
        return;
    int saved_errno = errno;
    char text[NOTICE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const struct sockaddr_un address = notice_address(job, kind);
    int cancelling = no_cancel_begin();
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (sender >= 0) {
        sendto(sender, text, strlen(text), MSG_NOSIGNAL, (const struct sockaddr *)&address,
               sizeof address);
        close(sender);
    }
    no_cancel_end(cancelling);
    errno = saved_errno;
}
