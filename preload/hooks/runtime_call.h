/* A call into a shared cudart. It does no timing of its own: it lends its name and its extra cost
 * to the row of the driver call that does its work. The program's threads. */
#ifndef SYNCPROF_RUNTIME_CALL_H
#define SYNCPROF_RUNTIME_CALL_H

#include "preload/hooks/hook.h"
#include "preload/hooks/real_call.h"

struct bracket;

struct runtime_hook {
    const char *function;
    enum trace_kind kind;
    bool is_query;
};

int runtime_intercept(const struct runtime_hook *hook, cuda_function *function,
                      const word *arguments);

/* For the driver hooks that run inside it. Each does nothing outside a runtime call. */

/* Names the request after the runtime call, or marks it as one of that call's preliminaries. */
void runtime_call_label(struct call_request *request);
/* True if this is the runtime call's row, which then stays open until that call returns. */
bool runtime_call_adopt(struct call *call, const struct bracket *bracket);
bool runtime_call_has_row(void);
/* Whether the thread is inside a runtime call that is to get a row. */
bool runtime_call_is_recorded(void);
/* Takes a further driver call, just made, into that row. */
void runtime_call_extend(const struct hook *hook, const struct real_call *real);
/* Notes that a query reached the driver, and returns the name that its row should have. */
const char *runtime_call_note_query(const char *driver_name);

#endif
