/* Reads a call's arguments, by the roles in its hook, into a request. The program's threads. */
#ifndef SYNCPROF_ARGUMENTS_H
#define SYNCPROF_ARGUMENTS_H

#include "preload/hooks/hook.h"

/* The handles that the hook still needs after the request is filled. */
struct call_handles {
    struct CUstream_st *stream; /* never 0 if the call has a stream */
    struct kernel_handle *kernel;
    struct program_graph *graph;
};

/* Leaves the request's stream to bracket_find_stream. */
struct call_handles read_arguments(const struct hook *hook, const word *arguments,
                                   struct call_request *request);

#endif
