/* Huffman codes, as deflate spells them. */
#ifndef SYNCPROF_HUFFMAN_H
#define SYNCPROF_HUFFMAN_H

#include <stdint.h>

#define HUFFMAN_MOST_SYMBOLS 286
#define HUFFMAN_MOST_BITS 15

struct code {
    uint16_t bits; /* the first to be sent is the lowest */
    uint16_t length;
};

/* A symbol that never occurs gets the length 0, unless it takes that to make two codes. */
void huffman_make(struct code *codes, const uint32_t *counts, unsigned symbols, unsigned most_bits);

#endif
