/* The kinds of communication between ranks. See docs/reference/trace-format.md#collectives. */
#ifndef SYNCPROF_FORMAT_COLLECTIVES_H
#define SYNCPROF_FORMAT_COLLECTIVES_H

/* Its name here, its word in a trace, and NCCL's function without `nccl`. */
#define COLLECTIVE_KINDS(X)                                                                        \
    X(ALL_REDUCE, "all_reduce", "AllReduce")                                                       \
    X(ALL_GATHER, "all_gather", "AllGather")                                                       \
    X(REDUCE_SCATTER, "reduce_scatter", "ReduceScatter")                                           \
    X(BROADCAST, "broadcast", "Broadcast")                                                         \
    X(REDUCE, "reduce", "Reduce")                                                                  \
    X(ALL_TO_ALL, "all_to_all", "AlltoAll")                                                        \
    X(GATHER, "gather", "Gather")                                                                  \
    X(SCATTER, "scatter", "Scatter")                                                               \
    X(SEND, "send", "Send")                                                                        \
    X(RECV, "recv", "Recv")                                                                        \
    X(SEND_RECV, "send_recv", "SendRecv")

enum collective_kind {
    NO_COLLECTIVE,
#define X(name, word, function) COLLECTIVE_##name,
    COLLECTIVE_KINDS(X)
#undef X
    COLLECTIVE_KIND_COUNT
};

/* NULL for NO_COLLECTIVE. */
static const char *const collective_words[COLLECTIVE_KIND_COUNT] = {
#define X(name, word, function) [COLLECTIVE_##name] = (word),
    COLLECTIVE_KINDS(X)
#undef X
};

/* These are between some of a communicator's ranks, so they have no place in its sequence. */
static inline int collective_is_between_peers(enum collective_kind kind)
{
    return kind >= COLLECTIVE_SEND;
}

#endif
