/* The sites themselves: one for each place, kept for good. Any thread, with no lock. */
#ifndef SYNCPROF_SITE_TABLE_H
#define SYNCPROF_SITE_TABLE_H

#include <stdbool.h>
#include <stdint.h>

struct native_frame {
    struct module *module;
    uintptr_t offset; /* of the call instruction's last byte, as the module's file numbers it */
};

/* A Python line if there is a `path`, else a native stack, innermost frame first. */
struct site {
    struct site *next;
    uint64_t hash;
    const char *path, *function;
    const struct native_frame *frames;
    int32_t line;
    uint8_t frame_count;
    bool in_library; /* no code of the user's was on the stack */
    bool reads_clock;
    /* The writer's: its name, that as a cell, and the edition of its row. */
    const char *name, *cell;
    long edition;
};

/* The site that is like `wanted`, made as a deep copy if new. NULL if memory has run out. */
struct site *site_table_find(const struct site *wanted);

#endif
