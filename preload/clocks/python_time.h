/* Tells a call of Python's time.time() and its kin from the interpreter's own clock reads.
 *
 * Both reach clock_gettime through the same code, which may be stripped and inlined. So the `time`
 * module's table of functions is pointed at wrappers, which call the originals. That table's layout
 * is part of CPython's stable ABI, and nothing in Python can see the change. */
#ifndef SYNCPROF_PYTHON_TIME_H
#define SYNCPROF_PYTHON_TIME_H

/* `code` is any of CPython's. Only while the library loads. */
void python_time_wrap(const void *code);

#endif
