/* Every threshold and size that finding sites has, with its reason. */
#ifndef SYNCPROF_SITES_TUNING_H
#define SYNCPROF_SITES_TUNING_H

#include "preload/base/clock.h"

/* Room for about 100,000 sites. Calls from places beyond those have none. */
#define SITE_MEMORY_BYTES (32 << 20)
#define SITE_BUCKET_BITS 13
/* A thread's memo starts as one page, and doubles up to 2 MiB. Then it starts afresh. */
#define MEMO_FIRST_ENTRIES 256
#define MEMO_MOST_ENTRIES (128 << 10)
/* A lookup that has to try a second entry is a mispredicted branch, so few should. */
#define MEMO_ONE_USED_IN 4
#define MAX_FUNCTION_BYTES 256

/* Python's own limit on recursion. It also ends a walk that a race has led in a circle. */
#define MAX_PYTHON_FRAMES 1000
/* Before 3.12 a code object has no serial number, so one at a reused address is told by this much
 * of each end of its file name and line table. All of a long table would cost more than the hook.
 */
#define FINGERPRINT_END_BYTES 96
/* Larger than that of any real function, so a size that a race has spoilt is not followed. */
#define MAX_LINE_TABLE_BYTES (4 << 20)

/* Unoptimized thrust puts 30 frames between the user and the driver, and libtorch 60. */
#define MAX_NATIVE_FRAMES 128
/* A thread's latest stack for each of 64 kernels, if it is as shallow as optimized code's are. */
#define SHORTCUT_BITS 6
#define SHORTCUT_FRAMES 19
#define MAX_KEPT_FRAMES 64
/* A stack ends where it returns to one place this often, or each path of a recursion would be new.
 * Libraries do pass through their own helpers twice. */
#define RECURSION_REPEATS 3
/* Unwinding a new stack takes 5 to 50 us. A thread may spend this long on it at once, which covers
 * thousands of sites, and then 1% of its time. */
#define UNWIND_BURST_NS (100 * MS)
#define UNWIND_ONE_PART_IN 100
#define MODULE_CACHE_BITS 10

/* A large model has some tens of thousands. These take under half of SITE_MEMORY_BYTES. */
#define MAX_STACK_NODES 200000
#define NODE_BUCKET_BITS 15
/* A whole stack keeps this many of its innermost Python frames. */
#define MAX_STACK_LINES 256
/* A context that lacks a stack, since its lender had moved on or unwinding had used up its time,
 * is sought again. One try in this many settles for it. */
#define CONTEXT_TRIES 16
/* From an operator down to the driver, a library's frames take far less stack than this. */
#define MAX_OPERATOR_STACK_BYTES (1 << 20)
/* A module is sought this far below its caller, as in `model.layers.3`, and among this many. A
 * search takes 20 us to 2 ms, and a thread may spend this long on them at once. */
#define MAX_MODULE_HOPS 4
#define MAX_MODULES_VISITED 4096
#define NAMING_BURST_NS (2 * SECOND)
#define MAX_DICT_ITEMS 4096
/* Two words of each of the latest modules are looked at again, to see whether another model has
 * taken their addresses. That takes the share of RECHECK_ONE_PART_IN, but is at least this often.
 */
#define MODULE_WITNESSES 512
#define WITNESSES_LATEST_NS (200 * MS)
/* Where the kernel refuses the reads, a search is soon tried only once a second. */
#define REFUSAL_COUNTS_AS_NS (10 * MS)

/* With more threads than this running the user's CUDA code, nothing is borrowed. */
#define MAX_LENDERS 16
/* Reading a lender's frames takes 2 to 20 us, and is needed once for each backward pass. A lender
 * that never rests could make that once for each launch. */
#define BORROW_BURST_NS (20 * MS)
#define BORROW_ONE_PART_IN 100
/* A lender can also move with no CUDA call. Looking for that takes this share of the time. */
#define RECHECK_ONE_PART_IN 400
#define RECHECK_SOONEST_NS (200 * US)
#define RECHECK_LATEST_NS (10 * MS)
/* A block holds a few frames or a code object, and never spans two pages. */
#define PEEK_BLOCK_BYTES 512
#define PEEK_BLOCKS 32

#endif
