/* Tells from a program's file whether the loader will preload into it. Nothing is run. */
#ifndef SYNCPROF_DOCTOR_EXECUTABLE_H
#define SYNCPROF_DOCTOR_EXECUTABLE_H

#include "analysis/doctor/check.h"

/* The executable file that execvp would take for a name, for the caller to free; or NULL. */
char *executable_find(const char *name);

/* For a script, gives what follows its `#!`, for the caller to free. Otherwise NULL. */
char *executable_interpreter(const char *path);

/* For a file that is not a script. */
struct check check_executable(const char *path);

#endif
