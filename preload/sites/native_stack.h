/* The site of the calling thread's native stack. Any thread that has a workspace.
 *
 * A stack is unwound once. After that the memo says where on the stack each return address lies,
 * given those inside it, so that knowing it again takes one read and one lookup for each frame. */
#ifndef SYNCPROF_NATIVE_STACK_H
#define SYNCPROF_NATIVE_STACK_H

#include "preload/sites/site.h"
#include "preload/sites/stack_tree.h"

/* NULL if the stack is new and the thread has spent too long on new ones. Calls that share a
 * `hint` should tend to share a stack. */
struct site *native_call_site(uintptr_t hint);

/* All its frames but ours, up to any interpreter's; or NULL likewise. The second always unwinds. */
struct stack_node *native_call_stack(void);
struct stack_node *native_stack_now(void);

/* See site_of_native_clock. */
enum clock_reader native_clock_site(struct site **site);

#endif
