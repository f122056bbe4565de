/* Lets a thread with no code of the user's, such as autograd's, take the line of the Python thread
 * that it works for. Any thread that has a workspace. */
#ifndef SYNCPROF_BORROWING_H
#define SYNCPROF_BORROWING_H

#include <stdbool.h>
#include <stdint.h>

/* The calling thread is making a CUDA call from the user's Python code. */
void borrowing_lend(uintptr_t thread_state);
/* It is exiting. */
void borrowing_withdraw(void);

/* The line that the one lender is at now. NULL if there is none, or no telling which. */
struct site *borrowing_borrow(int64_t time_ns, bool is_poll);
/* The thread state of the lender that the last line was from. */
uintptr_t borrowing_lender(void);
/* Under SYNCPROF_CONTEXT, tells apart the stacks by which it has come to that line. */
uint64_t borrowing_stack_key(void);

#endif
