#include "preload/timing/cupti/captures.h"

#include "preload/base/tables.h"
#include "preload/timing/cupti/library.h"
#include "preload/timing/cupti/tuning.h"

#include <pthread.h>

struct captured_call {
    const char *api;
    const struct kernel *kernel;
    struct site *site;
    struct stack_node *call_context;
};

struct origin {
    uint64_t id;
    struct captured_call call;
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct origin *origins; /* the one that has gone unused the longest comes first */
static _Thread_local const struct call_request *capturing;

static struct origin *take_out(uint64_t id)
{
    struct origin *origin = NULL;
    HASH_FIND(hh, origins, &id, sizeof id, origin);
    if (origin)
        HASH_DEL(origins, origin);
    return origin;
}

static void put_last(struct origin *origin)
{
    HASH_ADD(hh, origins, id, sizeof origin->id, origin);
    if (!origin->hh.tbl)
        free(origin);
}

/* Nothing is forgotten when a node is destroyed, since its records may be yet to come. */
static void remember(uint64_t id, struct captured_call call)
{
    pthread_mutex_lock(&lock);
    struct origin *origin = take_out(id);
    if (!origin && call.api)
        origin = HASH_COUNT(origins) < MAX_CAPTURED_NODES ? malloc(sizeof *origin)
                                                          : take_out(origins->id);
    if (origin) {
        *origin = (struct origin){.id = id, .call = call};
        put_last(origin);
    }
    pthread_mutex_unlock(&lock);
}

static struct captured_call recall(uint64_t id)
{
    pthread_mutex_lock(&lock);
    struct origin *origin = take_out(id);
    struct captured_call call = origin ? origin->call : (struct captured_call){0};
    if (origin)
        put_last(origin);
    pthread_mutex_unlock(&lock);
    return call;
}

void captures_note_call(const struct call_request *request)
{
    capturing = request;
}

void captures_note_node(uint32_t id, const struct node_news *news)
{
    uint64_t node = 0, original = 0;
    if (!news->node || cupti.get_node_id(news->node, &node))
        return;
    if (id == NODE_CREATED && capturing)
        remember(node, (struct captured_call){capturing->api, capturing->kernel, capturing->site,
                                              capturing->call_context});
    if (id == NODE_CREATED || !news->original_node ||
        cupti.get_node_id(news->original_node, &original))
        return;
    /* An update names the node that runs as the original, and the one that it imitates as new. */
    if (id == NODE_CLONED)
        remember(node, recall(original));
    else
        remember(original, recall(node));
}

void captures_explain(uint64_t id, struct node *node)
{
    struct captured_call call = recall(id);
    if (call.kernel != node->work.kernel) /* it has been given another since */
        return;
    node->work.api = call.api;
    node->work.site = call.site;
    node->work.call_context = call.call_context;
}
