/* Programs such as nice and timeout, which start another that inherits their environment. */
#ifndef SYNCPROF_DOCTOR_LAUNCHERS_H
#define SYNCPROF_DOCTOR_LAUNCHERS_H

/* Where the launched command begins in `command`, which ends with NULL; at that NULL if there is
 * none. Gives NULL if the first word is no launcher. */
char *const *launched_command(char *const *command);

#endif
