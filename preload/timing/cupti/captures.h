/* Which call was captured for each node of a graph. Any thread. */
#ifndef SYNCPROF_CUPTI_CAPTURES_H
#define SYNCPROF_CUPTI_CAPTURES_H

#include "preload/timing/cupti/abi.h"
#include "preload/timing/row.h"

/* The call that this thread is about to make in a capture; NULL once it has. */
void captures_note_call(const struct call_request *request);

/* From CUPTI's callback: `id` is NODE_CREATED, NODE_CLONED or NODE_UPDATED. */
void captures_note_node(uint32_t id, const struct node_news *news);

/* Gives the node the `api`, `site` and `call_context` of that call, if there was one. */
void captures_explain(uint64_t id, struct node *node);

#endif
