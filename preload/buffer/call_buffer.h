/* Carries calls from the program's threads to the writer, in bounded memory. Each thread fills
 * chunks of its own, and takes no lock.
 *
 * A call goes: reserve, publish, then end. Between the last two it may pause and resume, which is
 * how a run of queries stays one row; the writer ends a call that has paused past its deadline. */
#ifndef SYNCPROF_CALL_BUFFER_H
#define SYNCPROF_CALL_BUFFER_H

#include "preload/buffer/call.h"

void call_buffer_start(void);

/* The program's threads. */

/* Never NULL: with the buffers full, the call is one that the writer will not see. */
struct call *call_reserve(void);
bool call_is_dropped(const struct call *call);
void call_publish(struct call *call);
void call_end(struct call *call);
void call_pause(struct call *call, int64_t until_ns);
/* False if the writer has ended it. Only for the thread's latest call. */
bool call_resume(struct call *call);
/* Ends the thread's latest call, if that has paused. */
void call_buffer_end_paused(void);
/* The call that the thread is inside; NULL if there is none, or it was dropped. */
struct call *call_in_progress(void);
/* How many calls the thread has published. Safe in a signal handler. */
uint64_t call_buffer_published(void);
/* Has `task` run once, before the thread's next call or when it catches up. There is room for one.
 */
void call_buffer_put_off(void (*task)(void));
void call_buffer_catch_up(void);

/* The writer. */

/* Notes which threads have calls waiting, and frees what finished threads left. */
void call_buffer_survey(void);
/* The call that was entered first among those threads' untaken ones, or NULL. */
struct call *call_buffer_peek(void);
/* Takes the call that was just peeked, and returns the id of its thread. */
int call_buffer_take(void);
/* True unless one of the thread's first `count` calls is waiting to be taken. */
bool call_buffer_has_taken(int tid, uint64_t count);
bool call_has_ended(struct call *call, int64_t now);
void call_release(struct call *call);
bool call_buffer_is_half_full(void);
uint64_t call_buffer_dropped(void);

#endif
