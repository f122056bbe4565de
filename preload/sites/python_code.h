/* Reads a code object without the interpreter's help, which would be unsafe on another thread's.
 * Any thread that has a workspace. */
#ifndef SYNCPROF_PYTHON_CODE_H
#define SYNCPROF_PYTHON_CODE_H

#include "preload/sites/peek.h"

/* As UTF-8, cut to fit. False if it is no string. */
bool python_read_text(enum whose whose, uintptr_t text, char *to, size_t room);

/* Puts its file and function in the workspace. False if it is no code object. */
bool code_read_names(enum whose whose, uintptr_t code);

/* The line of the instruction `offset` bytes in, or 0. Only after code_read_names has succeeded. */
int32_t code_line(enum whose whose, uintptr_t code, uintptr_t offset);
int32_t code_last_line(enum whose whose, uintptr_t code);

/* Adds to a hash what tells this code from other code that has had its address. */
uint64_t code_fingerprint(enum whose whose, uintptr_t code, uint64_t hash);

#endif
