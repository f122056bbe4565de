#include "analysis/tables/timers.h"

#include <ctype.h>

/* One helper's clock reads can serve many stopwatches, which their work then tells apart. */
struct timer *timers_find(struct map *timers, const struct trace *trace, const char *clock,
                          const uint32_t places[2], uint32_t range, const struct call *last)
{
    const char *start = site_of(trace, places[0]), *stop = site_of(trace, places[1]);
    const char *around = place_name(trace, last);
    char *key = format_text("%s\n%s\n%s\n%s", clock, start, stop, around);
    struct timer *timer = map_obtain(timers, key, strlen(key), sizeof *timer);
    free(key);
    if (timer->clock)
        return timer;
    *timer = (struct timer){
        .clock = copy_text(clock),
        .start_site = copy_text(start),
        .stop_site = copy_text(stop),
        .function = copy_text(function_of(trace, places[0])),
        .range = copy_text(range_name(trace, range)),
        .around = copy_text(around),
        .first_ns = INT64_MAX,
    };
    return timer;
}

void timer_add(struct timer *timer, const struct readings *reading, int64_t start_ns)
{
    readings_add(is_spoiled(reading) ? &timer->spoiled : &timer->clean, reading);
    timer->first_ns = least(timer->first_ns, start_ns);
}

/* All host code in warm-up passes for start-up, though some of it recurs. The clean readings show
 * how much. */
static void limit_startup(struct timer *timer)
{
    struct readings *spoiled = &timer->spoiled;
    if (!timer->clean.count)
        return;
    int64_t usual_ns = scale(timer->clean.own_ns, spoiled->count, timer->clean.count);
    int64_t recurring_ns = up_to(usual_ns - spoiled->own_ns, spoiled->startup_ns);
    spoiled->startup_ns -= recurring_ns;
    spoiled->own_ns += recurring_ns;
}

/* The length of "train.py" if both sites are in that file; else 0. */
static size_t same_file_length(const char *site, const char *other)
{
    const char *colon = strrchr(site, ':');
    return colon && isdigit((unsigned char)colon[1]) &&
                   strncmp(site, other, (size_t)(colon - site) + 1) == 0
               ? (size_t)(colon - site)
               : 0;
}

static char *label_for(const struct timer *timer)
{
    const char *start = timer->start_site, *stop = timer->stop_site;
    if (!*start || !*stop)
        return format_text("around %s", timer->around);
    if (strcmp(start, stop) == 0)
        return copy_text(start);
    size_t file_length = same_file_length(start, stop);
    return file_length ? format_text("%s-%s", start, stop + file_length + 1)
                       : format_text("%s to %s", start, stop);
}

static int by_label(const void *left, const void *right)
{
    const struct timer *a = left, *b = right;
    int order = strcmp(a->label, b->label);
    if (!order)
        order = strcmp(a->clock, b->clock);
    return order ? order : strcmp(a->around, b->around);
}

static int by_time(const void *left, const void *right)
{
    const struct timer *a = left, *b = right;
    return descending(most(a->all.read_ns, a->all.own_ns), most(b->all.read_ns, b->all.own_ns));
}

void timers_finish(struct map *timers)
{
    for (struct timer *timer = map_first(timers); timer; timer = map_next(timer)) {
        limit_startup(timer);
        readings_add(&timer->all, &timer->clean);
        readings_add(&timer->all, &timer->spoiled);
        timer->label = label_for(timer);
    }
    map_sort(timers, by_label);
    bool repeats = false;
    for (struct timer *timer = map_first(timers); timer; timer = map_next(timer)) {
        const struct timer *next = map_next(timer);
        bool next_repeats = next && strcmp(next->label, timer->label) == 0 &&
                            strcmp(next->clock, timer->clock) == 0;
        if (repeats || next_repeats)
            append_text(&timer->label, " (around %s)",
                        timer->around + same_file_length(timer->start_site, timer->around));
        repeats = next_repeats;
        timer->title = format_text("%s%s", timer->label,
                                   timer->in_library    ? " (a library's events)"
                                   : timer->uses_events ? " (events)"
                                                        : "");
    }
    map_sort(timers, by_time);
}

static void release_timer(void *record)
{
    struct timer *timer = record;
    free(timer->clock);
    free(timer->start_site);
    free(timer->stop_site);
    free(timer->function);
    free(timer->range);
    free(timer->around);
    free(timer->label);
    free(timer->title);
}

void timers_narrow(struct map *timers, const struct selection *selection)
{
    for (struct timer *timer = map_first(timers), *next; timer; timer = next) {
        next = map_next(timer);
        timer->follows = NULL;
        if (!selects_name(selection, timer->title) && !selects_name(selection, timer->around)) {
            release_timer(timer);
            map_remove(timers, timer);
        }
    }
}

void timers_release(struct map *timers)
{
    map_clear(timers, release_timer);
}
