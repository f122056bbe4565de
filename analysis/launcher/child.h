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
    bool timed_out;   /* and so we killed it */
};

/* Waits for the program, passing on the signals that were meant for it. */
struct outcome child_run(char *const *command);

/* The same, for a child that works for us: it is killed after `timeout_s`, or once we are
 * asked to stop. One descriptor stands for its input, and another for both its outputs. */
struct outcome child_run_confined(char *const *command, int input, int output, int timeout_s);

/* Replaces this process. If it cannot, prints why and gives the status to exit with. */
int child_become(char *const *command);

/* Dies of the program's signal, if it had one; otherwise gives the status to exit with. */
int child_reproduce(struct outcome outcome);

#endif
