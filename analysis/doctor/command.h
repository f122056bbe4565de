/* Follows a command through launchers such as env and through scripts' interpreters, to see
 * whether the preload reaches the program at its end. Nothing is run. */
#ifndef SYNCPROF_DOCTOR_COMMAND_H
#define SYNCPROF_DOCTOR_COMMAND_H

#include "analysis/doctor/check.h"

/* `command` ends with NULL. */
struct check check_command(char *const *command);

#endif
