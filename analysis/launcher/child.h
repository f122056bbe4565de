/* Runs the program as if nothing stood between it and the shell. */
#ifndef SYNCPROF_LAUNCHER_CHILD_H
#define SYNCPROF_LAUNCHER_CHILD_H

#include <stdbool.h>

/* The statuses that env(1) uses. */
#define EXIT_RUN_FAILED 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct outcome {
    bool started; /* if not, the cause has been printed, and `status` is one of the above */
    int status;
    int signal;       /* that killed it, or 0 */
    bool interrupted; /* we were asked to stop, whatever the program made of that */
};

/* Waits for the program, passing on the signals that were meant for it. */
struct outcome child_run(char *const *command);

/* Dies of the program's signal, if it had one; otherwise gives the status to exit with. */
int child_reproduce(struct outcome outcome);

#endif
