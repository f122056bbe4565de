/* The JSON about what was read, which a report and a diff share. */
#ifndef SYNCPROF_RENDER_JSON_TRACES_H
#define SYNCPROF_RENDER_JSON_TRACES_H

#include "analysis/render/json_writer.h"
#include "analysis/trace/process.h"

void json_traces(struct json *json, const struct process *processes, size_t count);
void json_warnings(struct json *json, const struct map *warnings);

#endif
