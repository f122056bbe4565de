/* What we do when contexts, code and handles come and go: the callbacks that hook_table.c names.
 * The program's threads, inside a hook. */
#ifndef SYNCPROF_LIFECYCLE_H
#define SYNCPROF_LIFECYCLE_H

#include "preload/hooks/forward.h"

struct context;

void after_init(const word *arguments);
void after_context_create(const word *arguments);
void after_green_create(const word *arguments);
void after_primary_retain(const word *arguments);
void after_capture_begin(const word *arguments);
void after_capture_end(const word *arguments);
void after_instantiate(const word *arguments);
void after_profiler_start(const word *arguments);
void after_elapsed_time(const word *arguments);
void after_managed_allocation(const word *arguments);
void after_lookup_by_name(const word *arguments);
void after_lookup_by_kernel(const word *arguments);

bool is_repeated_lookup(const word *arguments);

int64_t before_context_destroy(const word *arguments, struct context *context);
int64_t before_primary_release(const word *arguments, struct context *context);
int64_t before_primary_reset(const word *arguments, struct context *context);
int64_t before_profiler_stop(const word *arguments, struct context *context);
int64_t before_unload(const word *arguments, struct context *context);
int64_t before_stream_destroy(const word *arguments, struct context *context);
int64_t before_event_destroy(const word *arguments, struct context *context);
int64_t before_graph_destroy(const word *arguments, struct context *context);

#endif
