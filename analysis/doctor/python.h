/* Tells from its files which Python a program is, and which PyTorch it has. Nothing is run. */
#ifndef SYNCPROF_DOCTOR_PYTHON_H
#define SYNCPROF_DOCTOR_PYTHON_H

#include "analysis/doctor/check.h"

/* Whether their stacks and operators can be read. `program` is a path, or NULL. */
struct check check_python(const char *program);

#endif
