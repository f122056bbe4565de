#include "preload/writer/rows.h"

#include "format/kernel_label.h"
#include "preload/base/demangler.h"
#include "preload/base/lacks.h"
#include "preload/base/settings.h"
#include "preload/buffer/call_buffer.h"
#include "preload/gpu/kernels.h"
#include "preload/sites/stack_tree.h"
#include "preload/timing/thinning.h"
#include "preload/writer/csv.h"
#include "preload/writer/file/audience.h"
#include "preload/writer/meta_rows.h"
#include "preload/writer/parts.h"
#include "preload/writer/recording.h"

struct kernel_cells {
    long edition; /* of its `symbol` row */
    char symbol[sizeof((struct kernel_label *)0)->symbol];
    char name[CSV_PREPARED_BYTES(TRACE_NAME_MAX)];
};

static void make_cells(struct kernel *kernel)
{
    kernel->cells = calloc(1, sizeof *kernel->cells);
    if (!kernel->cells)
        return;
    struct kernel_label label;
    kernel_label_make(&label, kernel->mangled, demangle);
    memcpy(kernel->cells->symbol, label.symbol, sizeof label.symbol);
    csv_prepare(kernel->cells->name, label.name);
}

SELDOM static void introduce(struct kernel *kernel)
{
    if (!kernel->cells)
        make_cells(kernel);
    if (!kernel->cells)
        return;
    audience_introduce(&kernel->cells->edition);
    meta_write_symbol(kernel->cells->symbol, kernel->mangled);
}

/* Writes the kernel's `symbol` row first if this is its first mention. */
static const struct kernel_cells *cells_of(struct kernel *kernel)
{
    if (kernel && (!kernel->cells || kernel->cells->edition != edition))
        introduce(kernel);
    return kernel ? kernel->cells : NULL;
}

static void write_identity(const struct row *row, uint64_t id, enum trace_kind kind)
{
    const struct call_request *request = row->request;
    const struct kernel_cells *cells = cells_of(request->kernel);
    if (request->context)
        meta_write_device(request->context);
    if (request->stream > LEGACY_STREAM)
        meta_write_stream(request);
    if (request->site)
        site_introduce(request->site);
    if (request->call_context && !stack_number(request->call_context))
        context_introduce(request->call_context);

    audience_include_span(row->start_ns, row->start_ns);
    csv_begin_row(id, kind);
    if (request->api)
        csv_add_word(COLUMN_API, 0, request->api);
    if (cells) {
        csv_add_word(COLUMN_NAME, 0, cells->name);
        csv_add_word(COLUMN_SYMBOL, 0, cells->symbol);
    } else if (request->graph_number) {
        csv_add_word(COLUMN_NAME, 0, "graph");
        csv_add_count(COLUMN_NAME, ' ', request->graph_number);
    } else {
        csv_text(COLUMN_NAME, request->direction);
    }
    csv_number(COLUMN_PID, settings.pid);
    csv_number(COLUMN_TID, row->tid);
    if (request->context)
        csv_number(COLUMN_DEVICE, request->context->device);
    if (request->stream != NO_STREAM)
        csv_number(COLUMN_STREAM, request->stream);
    csv_time(COLUMN_START_NS, row->start_ns);
    csv_number(COLUMN_API_NS, row->api_ns);
}

static void write_shape(enum trace_column column, const uint32_t shape[3])
{
    for (int axis = 0; axis < 3 && (shape[0] || shape[1] || shape[2]); axis++)
        csv_add_count(column, 'x', shape[axis]);
}

static void write_size_and_tags(const struct row *row)
{
    const struct call_request *request = row->request;
    write_shape(COLUMN_GRID, request->grid);
    write_shape(COLUMN_BLOCK, request->block);
    /* A failed call may have asked for more than a reader's integers can hold. */
    if (request->bytes <= INT64_MAX)
        csv_count(COLUMN_BYTES, request->bytes + (row->outcome ? row->outcome->more_bytes : 0));
    if (row->range_id)
        csv_count(COLUMN_RANGE, row->range_id);
    if (request->site)
        site_write_cell(request->site);
    csv_tags(row->tags);
}

static void write_needs(struct kernel_needs needs)
{
    csv_detail_count(DETAIL_STATIC_SHARED, needs.static_shared);
    csv_detail_count(DETAIL_REGISTERS, needs.registers);
}

static void write_collective(const struct collective *collective)
{
    csv_detail_word(DETAIL_COLLECTIVE, collective_words[collective->kind]);
    meta_add_communicator(collective->communicator);
    if (!collective_is_between_peers(collective->kind))
        csv_detail_count(DETAIL_SEQ, collective->seq);
    else if (collective->peer_plus_one)
        csv_detail_signed(DETAIL_PEER, collective->peer_plus_one - 1);
}

static void write_details(const struct row *row)
{
    const struct call_request *request = row->request;
    csv_detail_count(DETAIL_CONTEXT, stack_number(request->call_context));
    csv_detail_word(DETAIL_IN, request->inside_api);
    csv_detail_count(DETAIL_EVENT, request->event_number);
    csv_detail_count(DETAIL_SINCE, request->since_number);
    csv_detail_count(DETAIL_PINNED_AT, request->pinned_at);
    csv_detail_word(DETAIL_TO, request->traits & PREFETCHES_TO_HOST ? TO_HOST : NULL);
    if (row->tags & TAG_THINNED)
        csv_detail_word(DETAIL_SPARES,
                        request->thinning == THINNED_IN_CHAIN ? SPARES_CHAIN : SPARES_STREAMS);
    if (request->collective.kind)
        write_collective(&request->collective);
    csv_detail_count(DETAIL_DYNAMIC_SHARED, request->dynamic_shared);
    const struct call_outcome *outcome = row->outcome;
    csv_detail_count(DETAIL_PARTS,
                     outcome && outcome->more_parts ? outcome->more_parts + 1 : request->parts);
    if (outcome) {
        write_needs(outcome->needs);
        csv_detail_count(DETAIL_POLLS, outcome->polls);
        csv_detail_count(DETAIL_ERROR, (uint32_t)outcome->error);
        if ((request->traits & READS_ELAPSED_TIME) && !outcome->error)
            csv_detail_signed(DETAIL_READ_NS, outcome->read_ns);
    }
}

static void write_node(const struct row *graph, struct node *node)
{
    node->work.context = graph->request->context;
    node->work.stream = graph->request->stream;
    node->work.traits = graph->request->traits & (ORDERS_WITH_LEGACY | ON_PER_THREAD_STREAM);
    const struct row row = {.request = &node->work,
                            .tid = graph->tid,
                            .start_ns = graph->start_ns,
                            .api_ns = UNKNOWN_NS,
                            .range_id = graph->range_id};
    write_identity(&row, csv_new_id(), KIND_NODE);
    csv_number(COLUMN_EXEC_NS, node->end_ns - node->start_ns);
    csv_time(COLUMN_GPU_START_NS, node->start_ns);
    if (graph->node_weight)
        csv_count(COLUMN_WEIGHT, graph->node_weight);
    write_size_and_tags(&row);
    csv_detail_count(DETAIL_OF, graph->id);
    csv_detail_word(DETAIL_KIND, csv_kind_name(node->work.kind));
    write_details(&row);
    write_needs(node->needs);
    csv_end_row();
}

/* All or none, as the caps allow. Returns how many. */
static unsigned write_nodes(const struct row *graph)
{
    unsigned count = 0;
    for (const struct node *node = graph->nodes; node; node = node->next)
        count++;
    if (!part_can_hold(count)) {
        lack_note(LACKS_NODES,
                  "a graph had more nodes than SYNCPROF_KEEP has room for, so they have no rows");
        return 0;
    }
    if (!recording_has_room_for(
            count, max_ns(graph->gpu_start_ns + graph->exec_ns, graph->outcome->leave_ns)))
        return 0;
    for (struct node *node = graph->nodes; node; node = node->next)
        write_node(graph, node);
    return count;
}

void call_row_write(const struct row *row)
{
    unsigned node_count = row->nodes ? write_nodes(row) : 0;
    write_identity(row, row->id, row->request->kind);
    csv_number(COLUMN_SELF_NS, row->self_ns);
    csv_number(COLUMN_BLOCKED_NS, row->blocked_ns);
    csv_number(COLUMN_QUEUE_NS, row->queue_ns);
    csv_number(COLUMN_EXEC_NS, row->exec_ns);
    csv_time(COLUMN_GPU_START_NS, row->gpu_start_ns);
    if (row->weight)
        csv_count(COLUMN_WEIGHT, row->weight);
    write_size_and_tags(row);
    write_details(row);
    csv_detail_count(DETAIL_NODES, node_count);
    csv_end_row();
}

/* The sweep may be held up, so the call itself is asked. */
static const char *state_of(const struct row *row)
{
    if (!row->outcome && !call_has_ended(row->call, 0))
        return STATE_CALL;
    bool is_timed = (row->request->traits & TIMED) && !row->call->outcome.untimed;
    return is_timed ? STATE_GPU : STATE_RETURNED;
}

void call_row_write_pending(const struct row *row)
{
    write_identity(row, csv_new_id(), KIND_PENDING);
    write_size_and_tags(row);
    csv_detail_count(DETAIL_OF, row->id);
    csv_detail_word(DETAIL_KIND, csv_kind_name(row->request->kind));
    csv_detail_word(DETAIL_STATE, state_of(row));
    write_details(row);
    csv_end_row();
}
