/* What we use of CUPTI 12 and 13, so that a build needs none of its headers.
 * tests/preload/programs/cupti_layouts.c holds this against them. */
#ifndef SYNCPROF_CUPTI_ABI_H
#define SYNCPROF_CUPTI_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    RESULT_ANOTHER_SUBSCRIBER = 39,
    FLUSH_FORCED = 1,
    BUFFERS_ARE_ZEROS = 5,

    RECORD_COPY = 1,
    RECORD_MEMSET = 2,
    RECORD_KERNEL = 10,
    RECORD_PEER_COPY = 22,

    DOMAIN_DRIVER = 1,
    DOMAIN_RESOURCE = 3,
    NODE_CREATED = 13,
    NODE_CLONED = 20,
    NODE_UPDATED = 22,

    /* The kinds of a copy. An array is device memory. */
    COPIED_HTOD = 1,
    COPIED_DTOH = 2,
    COPIED_HTOA = 3,
    COPIED_ATOH = 4,
    COPIED_HTOH = 9,
    COPIED_PTOP = 10,
};

struct kernel_record {
    uint32_t kind;
    uint16_t unused_4, registers;
    uint64_t unused_8, start, end, unused_32[2];
    uint32_t stream, grid[3], block[3], static_shared, dynamic_shared, unused_84[2], correlation;
    uint64_t unused_96;
    const char *name;
    uint64_t unused_112[4], node;
};

/* Of a copy or a memset. */
struct transfer_record {
    uint32_t kind;
    uint8_t copy_kind;
    uint64_t bytes, start, end, unused_32;
    uint32_t stream, correlation, unused_48[3], peer_correlation;
    uint64_t node, peer_node;
};

struct call_news {
    uint64_t unused_0[8];
    uint32_t correlation;
};

struct resource_news {
    void *context, *stream;
    const struct node_news {
        void *graph, *original_graph, *node, *original_node;
    } * about;
};

typedef void cupti_listener(void *unused, int domain, uint32_t id, const void *news);
typedef void cupti_lender(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void cupti_receiver(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                            size_t used);

/* X(member, exported name, parameters). Each returns 0 if it succeeded. */
/* clang-format off */
#define CUPTI_FUNCTIONS(X) \
    X(get_version, "cuptiGetVersion", (uint32_t *)) \
    X(get_result_string, "cuptiGetResultString", (int, const char **)) \
    X(get_timestamp, "cuptiGetTimestamp", (uint64_t *)) \
    X(get_node_id, "cuptiGetGraphNodeId", (void *, uint64_t *)) \
    X(subscribe, "cuptiSubscribe", (void **, cupti_listener *, void *)) \
    X(unsubscribe, "cuptiUnsubscribe", (void *)) \
    X(get_callback_name, "cuptiGetCallbackName", (int, uint32_t, const char **)) \
    X(enable_callback, "cuptiEnableCallback", (uint32_t, void *, int, uint32_t)) \
    X(register_buffers, "cuptiActivityRegisterCallbacks", (cupti_lender *, cupti_receiver *)) \
    X(set_attribute, "cuptiActivitySetAttribute", (int, size_t *, void *)) \
    X(enable, "cuptiActivityEnable", (int)) \
    X(disable, "cuptiActivityDisable", (int)) \
    X(flush, "cuptiActivityFlushAll", (uint32_t)) \
    X(next_record, "cuptiActivityGetNextRecord", (uint8_t *, size_t, void **)) \
    X(count_dropped, "cuptiActivityGetNumDroppedRecords", (void *, uint32_t, size_t *))
/* clang-format on */

#endif
