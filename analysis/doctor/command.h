/* Follows a command through launchers such as env and through scripts' interpreters, to see
 * whether the preload reaches the program at its end. Nothing is run. */
#ifndef SYNCPROF_DOCTOR_COMMAND_H
#define SYNCPROF_DOCTOR_COMMAND_H

#include "analysis/doctor/check.h"

/* `command` ends with NULL. If the check passes and `program` is not NULL, that is set to the path
 * of the program at the end, for the caller to free. */
struct check check_command(char *const *command, char **program);

#endif
