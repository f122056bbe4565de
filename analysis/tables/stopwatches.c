/* Pairs a thread's clock reads into stopwatches: each read and the next, with GPU calls between. */
#include "analysis/tables/timers.h"

struct watch {
    const struct clock_read *read; /* NULL until the thread reads a clock */
    struct interval interval;
    const struct call *last_work, *last_wait;
    struct timer *overran; /* its previous stopwatch, if that left work running */
};

struct pairing {
    struct map *timers;
    const struct study *study;
    struct watch *watches, *latest;
    uint32_t *first_reads; /* for each place, counted from 1 */
    int64_t issued_end_ns;
};

/* The way from the bottom of a loop back to its top is none. */
static bool is_stopwatch(const struct pairing *pairing, const struct clock_read *start,
                         const struct clock_read *stop)
{
    const struct trace *trace = pairing->study->trace;
    return !start->never_starts && !stop->never_stops &&
           pairing->first_reads[start->place] <= pairing->first_reads[stop->place] &&
           strcmp(label_at(trace, start->label)->name, label_at(trace, stop->label)->name) == 0;
}

static void stop_watch(struct pairing *pairing, struct watch *watch, const struct clock_read *read)
{
    const struct trace *trace = pairing->study->trace;
    const struct call *last = watch->last_work ? watch->last_work : watch->last_wait;
    if (!last)
        return;
    struct timer *overran = watch->overran;
    watch->overran = NULL;
    const struct label *clock = label_at(trace, watch->read->label);
    if (!(last->marks & SELECTED) || !is_stopwatch(pairing, watch->read, read) ||
        !is_in_window(pairing->study, watch->read->start_ns) ||
        !is_recorded_between(pairing->study, watch->read->start_ns, read->start_ns))
        return;

    watch->interval.stop_ns = read->start_ns;
    struct readings reading = reading_of(pairing->study, &watch->interval);
    const uint32_t places[] = {watch->read->place, read->place};
    struct timer *timer = timers_find(pairing->timers, trace, label_function(clock), places,
                                      watch->read->range, last);
    timer_add(timer, &reading, watch->read->start_ns);
    if (overran && overran != timer && reading.earlier_ns > WRONG_READING_NS)
        timer->follows = overran;
    if (reading.running_ns > WRONG_READING_NS)
        watch->overran = timer;
}

static void add_read(struct pairing *pairing, const struct clock_read *read)
{
    struct watch *watch = pairing->latest = &pairing->watches[read->thread];
    if (!pairing->first_reads[read->place])
        pairing->first_reads[read->place] = (uint32_t)(read - pairing->study->trace->reads) + 1;
    if (watch->read)
        stop_watch(pairing, watch, read);
    *watch = (struct watch){
        .read = read,
        .interval = {.start_ns = read->start_ns, .earlier_end_ns = pairing->issued_end_ns},
        .overran = watch->overran};
}

/* A thread that reads no clock works for the one that did so last, as a backward pass does. */
static void add_call(struct pairing *pairing, const struct call *call)
{
    struct watch *own = &pairing->watches[call->thread];
    struct watch *watch = own->read ? own : pairing->latest;
    if (is_timed_work(call))
        pairing->issued_end_ns = most(pairing->issued_end_ns, gpu_end_ns(call));
    if (watch && is_timed_work(call)) {
        struct interval *interval = &watch->interval;
        if (!interval->own_end_ns || call->gpu_start_ns < interval->own_start_ns)
            interval->own_start_ns = call->gpu_start_ns;
        interval->own_end_ns = most(interval->own_end_ns, gpu_end_ns(call));
        watch->last_work = call;
    } else if (watch && (call->blocked_ns > 0 || is_real_setup(call))) {
        watch->last_wait = call;
    }
}

void timers_add_stopwatches(struct map *timers, const struct study *study)
{
    const struct trace *trace = study->trace;
    if (!study->gpu_timed)
        return;
    struct pairing pairing = {
        .timers = timers,
        .study = study,
        .watches = allocate_array(trace->threads.count, sizeof(struct watch)),
        .first_reads = allocate_array(trace->places.count, sizeof(uint32_t)),
    };
    const struct call *next = trace->calls + trace->first_started;
    const struct call *end = trace->calls + trace->call_count;
    for (uint32_t i = 0; i < trace->read_count; i++) {
        for (; next < end && next->start_ns < trace->reads[i].start_ns; next = next_call(next))
            add_call(&pairing, next);
        add_read(&pairing, &trace->reads[i]);
    }
    free(pairing.watches);
    free(pairing.first_reads);
}
