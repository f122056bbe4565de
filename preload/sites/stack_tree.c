#include "preload/sites/stack_tree.h"

#include "preload/base/hash.h"
#include "preload/base/lacks.h"
#include "preload/sites/pages.h"
#include "preload/sites/tuning.h"

#include <stdatomic.h>

static struct stack_node *_Atomic buckets[1 << NODE_BUCKET_BITS];
static atomic_uint node_count;
static _Thread_local unsigned room_left_to_others;

static uint64_t hash_of(const struct stack_node *node)
{
    uint64_t hash =
        hash_word(hash_word(node->kind + 1U, (uint64_t)node->flags << 8), (uintptr_t)node->parent);
    switch (node->kind) {
    case NODE_LINE:
        return hash_word(hash_word(hash, (uintptr_t)node->line), (uintptr_t)node->function);
    case NODE_NATIVE:
        return hash_word(hash_word(hash, (uintptr_t)node->native.module), node->native.offset);
    case NODE_CONTEXT:
        for (int part = 0; part < CONTEXT_PARTS; part++)
            hash = hash_word(hash, (uintptr_t)node->parts[part]);
        return hash;
    default:
        return hash_text(hash_word(hash_text(hash, node->name), 0),
                         node->class_name ? node->class_name : "");
    }
}

static struct stack_node *find(struct stack_node *node, uint64_t hash)
{
    while (node && node->hash != hash)
        node = node->next;
    return node;
}

static struct stack_node *copy_of(const struct stack_node *wanted)
{
    struct stack_node *node =
        node_count + room_left_to_others < MAX_STACK_NODES ? pages_keep(sizeof *node) : NULL;
    if (!node)
        return NULL;
    node_count++;
    *node = *wanted;
    if (node->kind != NODE_OPERATOR && node->kind != NODE_MODULE && node->kind != NODE_NAME)
        return node;
    node->name = pages_keep_text(wanted->name);
    node->class_name = pages_keep_text(wanted->class_name ? wanted->class_name : "");
    return node->name && node->class_name ? node : NULL;
}

struct stack_node *stack_tree_find(const struct stack_node *wanted)
{
    uint64_t hash = hash_of(wanted);
    struct stack_node *_Atomic *bucket = &buckets[hash >> (64 - NODE_BUCKET_BITS)];
    struct stack_node *known = find(*bucket, hash);
    struct stack_node *node = known ? NULL : copy_of(wanted);
    if (!node && !known)
        lack_note(LACKS_ROOM, "there was no room for more stacks, so later ones are missing");
    if (!node)
        return known;
    node->hash = hash;
    node->next = *bucket;
    do {
        known = find(node->next, hash);
    } while (!known && !atomic_compare_exchange_weak(bucket, &node->next, node));
    return known ? known : node;
}

void stack_tree_leave_room(void)
{
    room_left_to_others = MAX_STACK_NODES / 2;
}
