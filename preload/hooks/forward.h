/* How a hook passes a call on.
 *
 * Every hooked function takes only integers, pointers and structs of them, and returns an int. On
 * x86-64 and aarch64 such arguments are a run of machine words, so a wrapper need only forward
 * enough words, whatever their types. Words past a function's own are ignored by it, as are the
 * upper halves of its ints. */
#ifndef SYNCPROF_FORWARD_H
#define SYNCPROF_FORWARD_H

#include "preload/base/interposing.h"

#include <stdint.h>

typedef uint64_t word;

/* The widest is cudaMemset3DAsync on x86-64: six registers, then seven words of structs. */
#define WORD_COUNT 13

/* A wrapper takes no more words than its function: those past the registers are read from the
 * caller's stack, and a fiber's can end right there. */
/* clang-format off */
#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i
#define WORDS_10(type) WORDS_9(type), type j
#define WORDS_11(type) WORDS_10(type), type k
#define WORDS_12(type) WORDS_11(type), type l
#define WORDS_13(type) WORDS_12(type), type m
#define WORD_PARAMETERS(count) PASTE(WORDS_, count)(word)
#define WORD_ARRAY(count) ((const word[WORD_COUNT]){PASTE(WORDS_, count)()})
/* Calls a function with the words that a wrapper took. As its last act, that is a jump. */
#define PASS_ON(function, count) \
    ((int (*)(WORD_PARAMETERS(count)))(void (*)(void))(function))(PASTE(WORDS_, count)())

#define PASTE(a, b) PASTE_EXPANDED(a, b)
#define PASTE_EXPANDED(a, b) a##b
#define COUNT_OF(...) TWELFTH(__VA_ARGS__, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define TWELFTH(a, b, c, d, e, f, g, h, i, j, k, count, ...) count
/* clang-format on */

typedef int cuda_function(WORD_PARAMETERS(WORD_COUNT));

/* "A symbol failed to resolve", in both the driver's numbering and the runtime's. */
#define ERROR_NO_SUCH_FUNCTION 302

static inline int forward(cuda_function *function, const word *w)
{
    return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
                    w[12]);
}

#endif
