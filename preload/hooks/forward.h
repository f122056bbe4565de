/* How a hook passes a call on.
 *
 * Every hooked function takes only integers, pointers and structs of them, and returns an int. On
 * x86-64 and aarch64 such arguments are a run of machine words, so one wrapper that forwards enough
 * words is right for all of them, and stays right when a function's signature changes under the
 * same name. Words past a function's own are ignored by it, as are the upper halves of its ints. */
#ifndef SYNCPROF_FORWARD_H
#define SYNCPROF_FORWARD_H

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t word;

/* The widest is cudaMemset3DAsync on x86-64: six registers, then seven words of structs. */
#define WORD_COUNT 13
#define WORD_PARAMETERS                                                                            \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m
#define WORD_ARRAY ((const word[WORD_COUNT]){a, b, c, d, e, f, g, h, i, j, k, l, m})

typedef int cuda_function(WORD_PARAMETERS);

#define EXPORTED __attribute__((visibility("default")))

/* "A symbol failed to resolve", in both the driver's numbering and the runtime's. */
#define ERROR_NO_SUCH_FUNCTION 302

static inline int forward(cuda_function *function, const word *w)
{
    return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
                    w[12]);
}

/* While set, hooks on this thread only forward: the call is ours, the driver's own, or one that we
 * have already seen on its way through another interposer. */
extern _Thread_local bool inside_hook;

#endif
