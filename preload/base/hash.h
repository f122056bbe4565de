/* 64-bit hashes, which stand for what they were made of: a collision is too rare to check for. */
#ifndef SYNCPROF_HASH_H
#define SYNCPROF_HASH_H

#include <stdint.h>

/* The golden ratio, as in Fibonacci hashing. */
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_word(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * HASH_FACTOR;
    return hash ^ hash >> 32;
}

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash_word(hash, (unsigned char)*text);
    return hash;
}

#endif
