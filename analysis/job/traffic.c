#include "analysis/job/traffic.h"

#include "analysis/job/tuning.h"
#include "analysis/study/tally.h"
#include "analysis/support/units.h"

#include <inttypes.h>

struct latecomer {
    const struct party *party;
    int64_t skew_ns, steady_ns;
};

static const char *name_of(const struct trace *trace, const struct collective *collective)
{
    return collective->kind ? collective_words[collective->kind]
                            : label_title(label_at(trace, collective->label));
}

char *collective_text(const struct trace *trace, const struct collective *collective)
{
    char *name = short_name(name_of(trace, collective));
    char *text = format_text(collective->kind ? "%s" : "`%s`", name);
    free(name);
    if (collective->bytes != UNMEASURED)
        append_text(&text, " of %s", units_bytes(collective->bytes).text);
    return text;
}

static struct collective_total *total_for(struct traffic *traffic, const struct matching *matching,
                                          const struct study *study,
                                          const struct collective *collective,
                                          const struct match *match, int64_t index)
{
    const struct trace *trace = study->trace;
    const struct series *series = series_at(&trace->collectives, collective->series);
    const struct channel *channel = match ? match->channel : NULL;
    bool is_shared = channel && channel->party_count > 1;
    const char *name = name_of(trace, collective), *site = site_of(trace, collective->place);
    /* Sizes that differ by less than twofold have one row. */
    char *key =
        format_text("%p %" PRId64 " %d %s\n%s\n%s", is_shared ? (const void *)channel : NULL, index,
                    collective->bytes > 0 ? __builtin_clzll((uint64_t)collective->bytes) : 0, name,
                    series->comm, site);
    struct collective_total *total =
        map_obtain(&traffic->collectives, key, strlen(key), sizeof *total);
    free(key);
    if (!total->name)
        *total =
            (struct collective_total){.name = copy_text(name),
                                      .comm = copy_text(series->comm),
                                      .site = copy_text(site),
                                      .kind = collective->kind,
                                      .index = index,
                                      .ranks = communicator_of(&trace->collectives, series).ranks,
                                      .traced_ranks = is_shared ? channel->party_count : 1,
                                      .bytes = UNMEASURED,
                                      .is_graph = collective->is_graph,
                                      .lacks_ranks = is_shared && lacks_ranks(matching, channel)};
    return total;
}

/* A rank that need not wait for the others, as a broadcast's root, is quick without being last. */
static void add_match(struct collective_total *total, const struct match *match, bool is_steady)
{
    int64_t skew_ns = match->most_ns - match->least_ns;
    bool shows_last = !is_loose(match->kind) ||
                      reaches(match->second_ns - match->least_ns, BOUND_PERCENT, skew_ns);
    const struct party *last = shows_last ? &match->channel->parties[match->last] : NULL;
    total->matched++;
    total->is_steady |= is_steady;
    add_capped(&total->matched_bytes, or_zero(match->bytes));
    add_capped(&total->transfer_ns, match->least_ns);
    add_capped(&total->skew_ns, skew_ns);
    add_capped(&total->steady_skew_ns, is_steady ? skew_ns : 0);
    if (skew_ns > total->worst_skew_ns) {
        total->worst_skew_ns = skew_ns;
        total->worst = last;
    }
    struct latecomer *latecomer = map_obtain(&total->latecomers, (const void *)&last,
                                             sizeof(struct party *), sizeof *latecomer);
    latecomer->party = last;
    add_capped(&latecomer->skew_ns, skew_ns);
    add_capped(&latecomer->steady_ns, is_steady ? skew_ns : 0);
}

static bool is_listed(const struct study *study, const struct collective *collective)
{
    return collective->call && (collective->call->marks & SELECTED) &&
           (!collective->is_graph || collective->wait_ns != UNMEASURED) &&
           (selects_name(study->selection, name_of(study->trace, collective)) ||
            selects_name(study->selection, label_at(study->trace, collective->label)->name));
}

/* Another profiler's trace that has no loop is mostly of one step too. */
static bool is_one_step(const struct process *process, const struct study *study)
{
    const struct collectives *all = &study->trace->collectives;
    if (study->pace.count ? study->pace.count > 1 : !process->profiler)
        return false;
    int64_t count = 0;
    for (uint32_t i = 0; i < all->count; i++)
        count += is_listed(study, &all->list[i]);
    return count <= LISTED_COLLECTIVES;
}

static void add_collectives(struct traffic *traffic, struct matching *matching,
                            const struct study *study, bool lists_each)
{
    const struct collectives *all = &study->trace->collectives;
    int64_t index = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        const struct collective *each = &all->list[all->by_time[i].index];
        if (!is_listed(study, each))
            continue;
        index++;
        struct match *match = each->match == NONE ? NULL : &matching->matches[each->match];
        struct collective_total *total = match ? match->total : NULL;
        if (!total) {
            total = total_for(traffic, matching, study, each, match,
                              lists_each && each->wait_ns != UNMEASURED ? index : UNMEASURED);
            total->count++;
            if (each->bytes != UNMEASURED) {
                total->bytes = or_zero(total->bytes);
                add_capped(&total->bytes, each->bytes);
            }
            if (match && each->wait_ns != UNMEASURED && match->timed == match->channel->party_count)
                add_match(total, match, is_steady_call(study, each->call));
        }
        if (match)
            match->total = total;
        add_capped(&total->exec_ns, or_zero(each->exec_ns));
        add_capped(&total->exposed_ns, each->exposed_ns);
    }
}

static int64_t hidden_per_mille(int64_t exposed_ns, int64_t all_ns)
{
    return all_ns > 0 ? per_mille_of(or_zero(all_ns - exposed_ns), all_ns) : UNMEASURED;
}

static void add_device(struct traffic *traffic, const struct process *process,
                       const struct study *study, uint32_t number)
{
    const struct device_time *device = &study->devices[number];
    size_t key = map_count(&traffic->devices);
    struct device_total *total = map_add(&traffic->devices, &key, sizeof key, sizeof *total);
    /* That of all its devices, so that one which stopped early shows as idle. */
    int64_t from_ns = study->gpu_order->key, to_ns = study->gpu_end_ns;
    int64_t parts_ns[GPU_PART_COUNT];
    for (enum gpu_part part = 0; part < GPU_PART_COUNT; part++)
        parts_ns[part] = spans_within(&device->parts[part], from_ns, to_ns);
    int64_t busy_ns = not_idle_ns(parts_ns) - parts_ns[GPU_GRAPH_GAPS];
    /* What it did between two bursts is not known. */
    int64_t span_ns = has_windows(study->windows)
                          ? most(spans_within(&study->recorded, from_ns, to_ns), busy_ns)
                          : to_ns - from_ns;
    *total = (struct device_total){
        .process = process,
        .device = *(const int64_t *)catalog_at(&study->trace->devices, number),
        .span_ns = span_ns,
        .busy_ns = busy_ns,
        .idle_ns = span_ns - busy_ns,
        .compute_ns = device->compute_ns,
        .communication_ns = device->communication_ns,
        .exposed_ns = device->exposed_ns,
        .peer_wait_ns = known_peer_wait_ns(parts_ns),
        .hidden_per_mille = hidden_per_mille(device->exposed_ns, device->communication_ns),
        .is_estimated = study->gpu_estimated};
}

void traffic_add(struct traffic *traffic, struct matching *matching, const struct process *process,
                 const struct study *study)
{
    add_collectives(traffic, matching, study, is_one_step(process, study));
    for (uint32_t i = 0; i < study->trace->devices.count; i++)
        if (study->devices[i].has_work)
            add_device(traffic, process, study, i);
}

/* As nccl-tests give it: what each link carries, so that it compares with the link's speed. */
static int64_t bus_bytes_per_second(const struct collective_total *total)
{
    int64_t ranks = total->ranks, bytes = total->matched_bytes;
    bool is_whole = total->kind == COLLECTIVE_BROADCAST || total->kind == COLLECTIVE_REDUCE ||
                    total->kind == COLLECTIVE_SEND || total->kind == COLLECTIVE_RECV;
    if (!bytes || total->transfer_ns <= 0 || !total->kind || total->kind == COLLECTIVE_SEND_RECV ||
        (!is_whole && ranks < 2))
        return UNMEASURED;
    int64_t rate = scale(bytes, SECOND, total->transfer_ns);
    if (total->kind == COLLECTIVE_ALL_REDUCE)
        return scale(scale(rate, 2, 1), ranks - 1, ranks);
    return is_whole ? rate : scale(rate, ranks - 1, 1);
}

/* The ranks come to their first collectives in any order, so those decide only if they are all. */
static void find_last(struct collective_total *total)
{
    int64_t skew_ns = total->is_steady ? total->steady_skew_ns : total->skew_ns;
    total->last_rank = total->last_device = UNMEASURED;
    total->worst_rank = total->worst ? total->worst->process->rank_number : UNMEASURED;
    for (const struct latecomer *each = map_first(&total->latecomers); each;
         each = map_next(each)) {
        int64_t own_ns = total->is_steady ? each->steady_ns : each->skew_ns;
        if (!each->party || !reaches(own_ns, CHIEF_PERCENT, skew_ns))
            continue;
        total->last_rank = each->party->process->rank_number;
        total->last_device = each->party->device;
    }
}

static void finish_collective(struct collective_total *total)
{
    total->label =
        total->index == UNMEASURED ? copy_text("") : format_text("%" PRId64 ": ", total->index);
    append_text(&total->label, "%s", total->name);
    if (total->bytes != UNMEASURED)
        append_text(&total->label, " of %s", units_bytes(total->bytes / total->count).text);
    if (*total->site)
        append_text(&total->label, " at %s", total->site);
    if (total->lacks_ranks)
        append_text(&total->label, ", of only %" PRId64 " ranks", total->traced_ranks);
    find_last(total);
    total->hidden_per_mille =
        total->is_graph ? UNMEASURED : hidden_per_mille(total->exposed_ns, total->exec_ns);
    if (!total->matched)
        total->skew_ns = total->steady_skew_ns = total->worst_skew_ns = UNMEASURED;
    /* The quickest rank may have left before the data had moved. */
    if (!total->matched || total->is_graph ||
        (is_loose(total->kind) && total->matched_bytes / total->matched <= BUFFERED_BYTES))
        total->transfer_ns = UNMEASURED;
    total->bus_bytes_per_second = total->lacks_ranks ? UNMEASURED : bus_bytes_per_second(total);
}

static int by_time(const void *left, const void *right)
{
    const struct collective_total *a = left, *b = right;
    int order = descending(a->index != UNMEASURED, b->index != UNMEASURED);
    order = order ? order : descending(b->index, a->index);
    return order ? order : descending(a->exec_ns, b->exec_ns);
}

static int by_rank(const void *left, const void *right)
{
    const struct device_total *a = left, *b = right;
    int order = descending(b->rank, a->rank);
    order = order ? order : descending(b->pid, a->pid);
    return order ? order : descending(b->device, a->device);
}

void traffic_finish(struct traffic *traffic)
{
    const struct device_total *first = map_first(&traffic->devices);
    bool has_several = false;
    for (const struct device_total *each = first; each; each = map_next(each))
        has_several |= each->process != first->process;
    for (struct device_total *each = map_first(&traffic->devices); each; each = map_next(each)) {
        const struct process *process = each->process;
        each->rank = process->rank_number;
        each->pid = process->pid;
        each->host = process->host;
        each->path = process->path;
        each->label = has_several ? process_name(process) : copy_text("");
        append_text(&each->label, "%sdevice %" PRId64, has_several ? ", " : "", each->device);
    }
    map_sort(&traffic->devices, by_rank);
    for (struct collective_total *each = map_first(&traffic->collectives); each;
         each = map_next(each))
        finish_collective(each);
    map_sort(&traffic->collectives, by_time);
}

static void release_collective(void *record)
{
    struct collective_total *total = record;
    free(total->name);
    free(total->comm);
    free(total->site);
    free(total->label);
    map_clear(&total->latecomers, NULL);
}

static void release_device(void *record)
{
    free(((struct device_total *)record)->label);
}

void traffic_release(struct traffic *traffic)
{
    map_clear(&traffic->collectives, release_collective);
    map_clear(&traffic->devices, release_device);
}
