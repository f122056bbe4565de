/* Runs one of binutils' programs on a module, with no shell and for a bounded time. */
#ifndef SYNCPROF_SOURCES_TOOL_H
#define SYNCPROF_SOURCES_TOOL_H

#include <stdint.h>

/* The child gets the very file that was checked, whatever the module's own path means by now. */
#define TOOL_MODULE_PATH "/proc/self/fd/9"

enum tool_result {
    TOOL_FINISHED,
    TOOL_CUT_SHORT,
    TOOL_ABSENT,
};

/* The time by which a resolution that starts now must end. */
int64_t tool_deadline_ms(void);

/* `module` and `input` are descriptors. If it ran at all, sets `*output`, which the caller frees.
 */
enum tool_result tool_run(char *const *words, int module, int input, int64_t deadline_ms,
                          char **output);

#endif
