/* Whole stacks, each kept once as a path in a tree, for good. Any thread, with no lock. */
#ifndef SYNCPROF_STACK_TREE_H
#define SYNCPROF_STACK_TREE_H

#include "preload/sites/site_table.h"

enum node_kind {
    NODE_LINE,
    NODE_NATIVE,
    NODE_OPERATOR,
    NODE_MODULE,
    NODE_NAME,    /* only keeps a text once */
    NODE_CONTEXT, /* of a call: it has no parent, and ties the others together */
};

/* What a context refers to. */
enum context_part {
    PART_PYTHON,
    PART_NATIVE,
    PART_OPERATOR,
    PART_MODULE,
    CONTEXT_PARTS
};

enum context_flag {
    NO_GRAD = 1 << 0,
    OPERATOR_AGAIN = 1 << 1, /* this run of the operator has made a call before */
};

struct stack_node {
    struct stack_node *next, *parent;
    uint64_t hash;
    union {
        struct {
            struct site *line;
            const char *function; /* the line's, or a NODE_NAME's where it has several */
        };
        struct native_frame native;
        struct {
            const char *name, *class_name; /* only a module has the second */
        };
        struct stack_node *parts[CONTEXT_PARTS]; /* any may be NULL */
    };
    uint8_t kind;    /* enum node_kind */
    uint8_t flags;   /* of a line, its code's owner; of a context, enum context_flag */
    uint32_t number; /* the writer's */
};

/* The node that is like `wanted`, made as a deep copy if new. NULL if there is no room. */
struct stack_node *stack_tree_find(const struct stack_node *wanted);
/* From now on the calling thread leaves half of the room to the others. */
void stack_tree_leave_room(void);

#endif
