/* Tells from its files which Python a program is, and which packages it has. Nothing is run. */
#ifndef SYNCPROF_DOCTOR_PYTHON_H
#define SYNCPROF_DOCTOR_PYTHON_H

#include "analysis/doctor/check.h"

/* Whether their stacks and operators can be read. `program` is a path, or NULL. */
struct check check_python(const char *program);

/* The folder that holds its wheels of CUDA, for the caller to free. NULL if it has none. */
char *python_nvidia_packages(const char *program);

#endif
