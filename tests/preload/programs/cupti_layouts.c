/* Holds our picture of CUPTI against its headers. To compile is to pass. */
#include "preload/timing/cupti/abi.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)
#define SIZE_OF(type, member) sizeof(((type *)NULL)->member)
#define AT(ours, member, theirs, their_member)                                                     \
    SAME(offsetof(struct ours, member), offsetof(theirs, their_member))
#define FIELD(ours, member, theirs, their_member)                                                  \
    AT(ours, member, theirs, their_member);                                                        \
    SAME(SIZE_OF(struct ours, member), SIZE_OF(theirs, their_member))

#define KERNEL(type)                                                                               \
    FIELD(kernel_record, registers, type, registersPerThread);                                     \
    FIELD(kernel_record, start, type, start);                                                      \
    FIELD(kernel_record, end, type, end);                                                          \
    FIELD(kernel_record, stream, type, streamId);                                                  \
    AT(kernel_record, grid, type, gridX);                                                          \
    AT(kernel_record, block, type, blockX);                                                        \
    FIELD(kernel_record, static_shared, type, staticSharedMemory);                                 \
    FIELD(kernel_record, dynamic_shared, type, dynamicSharedMemory);                               \
    FIELD(kernel_record, correlation, type, correlationId);                                        \
    FIELD(kernel_record, name, type, name);                                                        \
    FIELD(kernel_record, node, type, graphNodeId)
#define TRANSFER(type, our_correlation, our_node)                                                  \
    FIELD(transfer_record, bytes, type, bytes);                                                    \
    FIELD(transfer_record, start, type, start);                                                    \
    FIELD(transfer_record, end, type, end);                                                        \
    FIELD(transfer_record, stream, type, streamId);                                                \
    FIELD(transfer_record, our_correlation, type, correlationId);                                  \
    FIELD(transfer_record, our_node, type, graphNodeId)

KERNEL(CUpti_ActivityKernel9);
TRANSFER(CUpti_ActivityMemcpy5, correlation, node);
TRANSFER(CUpti_ActivityMemset4, correlation, node);
TRANSFER(CUpti_ActivityMemcpyPtoP4, peer_correlation, peer_node);
FIELD(transfer_record, copy_kind, CUpti_ActivityMemcpy5, copyKind);
#if CUDA_VERSION >= 13000
KERNEL(CUpti_ActivityKernel10);
TRANSFER(CUpti_ActivityMemcpy6, correlation, node);
SAME(NODE_UPDATED, CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED);
#endif

FIELD(call_news, correlation, CUpti_CallbackData, correlationId);
AT(resource_news, about, CUpti_ResourceData, resourceDescriptor);
AT(node_news, node, CUpti_GraphData, node);
AT(node_news, original_node, CUpti_GraphData, originalNode);

SAME(RESULT_ANOTHER_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(BUFFERS_ARE_ZEROS, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER);
SAME(RECORD_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(RECORD_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(RECORD_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(RECORD_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(DOMAIN_RESOURCE, CUPTI_CB_DOMAIN_RESOURCE);
SAME(NODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
SAME(NODE_CLONED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
SAME(COPIED_HTOD, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(COPIED_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(COPIED_HTOA, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
SAME(COPIED_ATOH, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
SAME(COPIED_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
SAME(COPIED_PTOP, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
