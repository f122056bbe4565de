/* Finds the user's code that made a call. Any thread, but never under a lock of ours.
 *
 * A site lasts as long as the process, and one place always gives the same pointer. Nothing here
 * takes the GIL or calls malloc. Under SYNCPROF_SITES=0 no site is found. */
#ifndef SYNCPROF_SITE_H
#define SYNCPROF_SITE_H

#include <stdbool.h>
#include <stdint.h>

struct call_request;
struct site;

/* Sets the site of a CUDA call that is being made at `time_ns`, and TAG_BORROWED if that applies.
 */
void site_label(struct call_request *request, int64_t time_ns);

/* For the rest of sites/, and what builds on it: true if the thread now has its workspace and is
 * not already using it, and then it must leave. */
bool site_enter(void);
void site_leave(void);
/* The calling thread's in the interpreter, or 0. */
uintptr_t site_thread_state(void);
/* Whether the program is python itself, of a version that can be read or not. */
bool site_is_of_python(void);

/* While the library loads: does what a clock read in a signal handler or an allocator could not.
 * `python_code` is any code of the CPython that is linked in, or NULL. */
void site_prepare_for_clocks(const void *python_code);

/* For clock reads. These need no session and keep errno. A read made from inside them is a
 * library's, so they may recurse. */

enum clock_reader {
    READER_LIBRARY,     /* the system, CUDA, a framework or syncprof */
    READER_INTERPRETER, /* CPython, for itself or for Python code: ask site_of_python_clock */
    READER_USER,        /* the user's own executable or library */
};

/* Whose read this is, given the hook's return address. It looks through std::chrono and libc.
 * `*site` is the native site of a READER_USER if that is known, and otherwise NULL. */
enum clock_reader site_of_native_clock(const void *return_address, struct site **site);

enum timeit_read {
    NOT_TIMEIT,
    TIMEIT_START, /* or a read made by the text of timeit's own `setup` or `stmt` */
    TIMEIT_STOP,
};

/* The line of the thread's innermost Python frame if that is the user's; the user's line that
 * called timeit if it is timeit's; else NULL. */
struct site *site_of_python_clock(enum timeit_read *timeit);

#endif
