/* Reads memory that another thread may free at any moment. The kernel does the reading, so a bad
 * address is an error and not a crash. Any thread that has a workspace. */
#ifndef SYNCPROF_PEEK_H
#define SYNCPROF_PEEK_H

#include "preload/sites/tuning.h"

#include <stdbool.h>
#include <string.h>
#include <sys/uio.h>

struct peek_blocks {
    int descriptor; /* of /proc/self/mem, or -1 to use process_vm_readv */
    unsigned count, latest;
    struct iovec sources[PEEK_BLOCKS];
    bool wanted[PEEK_BLOCKS];
    char bytes[PEEK_BLOCKS][PEEK_BLOCK_BYTES];
};

/* Reads go between these two, and see each block as it was when first fetched. False if the system
 * allows no such reading. */
bool peek_begin(void);
void peek_end(void);

/* What cannot be read comes out as zeros. */
void peek(void *to, uintptr_t address, size_t bytes);

/* Lets one piece of code read either the thread's own objects or another's. */
enum whose {
    OWN,
    ANOTHERS,
};

#define PEEK_READER(name, type)                                                                    \
    static inline type name(enum whose whose, uintptr_t address)                                   \
    {                                                                                              \
        type value;                                                                                \
        if (whose == OWN)                                                                          \
            memcpy(&value, (const void *)address, sizeof value);                                   \
        else                                                                                       \
            peek(&value, address, sizeof value);                                                   \
        return value;                                                                              \
    }
PEEK_READER(word_at, uintptr_t)
PEEK_READER(int_at, int32_t)
PEEK_READER(short_at, uint16_t)
PEEK_READER(byte_at, uint8_t)

#endif
