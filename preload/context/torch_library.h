/* The program's PyTorch, if it is a release whose private interface has been tested. Any thread,
 * but never under a lock of ours. */
#ifndef SYNCPROF_TORCH_LIBRARY_H
#define SYNCPROF_TORCH_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

/* at::RecordFunction, which lasts while one operator runs. */
struct torch_record;

/* Where that has the two numbers that tie a backward operator to its forward one. */
enum {
    RECORD_SEQUENCE = 200,
    RECORD_FORWARD_THREAD = 304,
    /* And its name: a std::variant of a pointer or a string, and which of them that is. */
    RECORD_NAME = 160,
    RECORD_NAME_KIND = 192,
};

enum torch_scope {
    SCOPE_OPERATOR = 0,
    SCOPE_BACKWARD = 1,
    SCOPE_USER = 7,
    SCOPE_COUNT = 10
};

/* at::RecordFunctionCallback. `start` returns a null std::unique_ptr, through `result`. */
struct torch_callback {
    void *(*start)(void **result, const struct torch_record *record);
    void (*end)(const struct torch_record *record, void *unused);
    double probability;
    bool scopes[SCOPE_COUNT];
    bool needs_inputs, needs_outputs, needs_ids;
};

struct torch {
    uint64_t (*add_callback)(struct torch_callback callback);
    void (*disable_callback)(uint64_t handle), (*enable_callback)(uint64_t handle);
    const char *(*name_of)(const struct torch_record *record);
    uint64_t (*this_thread)(void), (*next_sequence)(void);
    bool (*grad_is_enabled)(void);
};

extern struct torch torch;

enum torch_search {
    TORCH_ABSENT, /* so far */
    TORCH_UNUSABLE,
    TORCH_FOUND
};

/* Fills in `torch`, or notes why not. One thread at a time. */
enum torch_search torch_find(void);

#endif
