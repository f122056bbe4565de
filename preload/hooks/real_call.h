/* The program's call, held while we work around it, so that errno is only ever its own. */
#ifndef SYNCPROF_REAL_CALL_H
#define SYNCPROF_REAL_CALL_H

#include "preload/hooks/forward.h"

#include <errno.h>

struct real_call {
    cuda_function *function;
    const word *arguments;
    int error_number;
    int result;
};

/* True if it succeeded. */
static inline bool real_call_make(struct real_call *call)
{
    errno = call->error_number;
    call->result = forward(call->function, call->arguments);
    call->error_number = errno;
    return call->result == 0;
}

#endif
