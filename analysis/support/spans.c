#include "analysis/support/spans.h"

#include "analysis/support/containers.h"

#define HINTS 64
#define NEARBY 32

static int64_t total_before(const struct spans *spans, size_t index)
{
    return index ? spans->list[index - 1].total_ns : 0;
}

static int64_t start_of(const struct spans *spans, size_t index)
{
    return spans->list[index].to_ns - (spans->list[index].total_ns - total_before(spans, index));
}

void spans_add(struct spans *spans, int64_t from_ns, int64_t to_ns)
{
    struct span *last = spans->count ? &spans->list[spans->count - 1] : NULL;
    if (to_ns <= from_ns || (last && to_ns <= last->to_ns))
        return;
    if (last && from_ns <= last->to_ns) {
        *last = (struct span){to_ns, last->total_ns + (to_ns - last->to_ns)};
        return;
    }
    struct span span = {to_ns, total_before(spans, spans->count) + (to_ns - from_ns)};
    spans->list = make_room(spans->list, spans->count, sizeof span);
    spans->list[spans->count++] = span;
}

/* Of the first span that ends later. Most questions follow the last one closely, so the search
 * begins around its answer, which is only a hint and may be of another set. */
static size_t search(const struct spans *spans, int64_t time_ns, size_t *hint)
{
    size_t low = *hint > NEARBY ? *hint - NEARBY : 0, high = *hint + NEARBY;
    if (low && (low > spans->count || spans->list[low - 1].to_ns > time_ns))
        low = 0;
    if (high >= spans->count || spans->list[high].to_ns <= time_ns)
        high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->list[middle].to_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return *hint = low;
}

static inline size_t index_at(const struct spans *spans, int64_t time_ns)
{
    static _Thread_local size_t hints[HINTS];
    if (!spans->count || spans->list->to_ns > time_ns)
        return 0;
    if (spans->list[spans->count - 1].to_ns <= time_ns)
        return spans->count;
    size_t *hint = &hints[(uintptr_t)spans / sizeof *spans % HINTS], index = *hint;
    if (index && index < spans->count && spans->list[index - 1].to_ns <= time_ns &&
        spans->list[index].to_ns > time_ns)
        return index;
    return search(spans, time_ns, hint);
}

/* `index` is that of the time. */
static int64_t total_until(const struct spans *spans, size_t index, int64_t time_ns)
{
    int64_t inside_ns = index < spans->count ? or_zero(time_ns - start_of(spans, index)) : 0;
    return total_before(spans, index) + inside_ns;
}

int64_t spans_end_at(const struct spans *spans, int64_t time_ns)
{
    size_t index = index_at(spans, time_ns);
    return index < spans->count && start_of(spans, index) <= time_ns ? spans->list[index].to_ns
                                                                     : time_ns;
}

int64_t spans_start_at(const struct spans *spans, int64_t time_ns)
{
    size_t index = index_at(spans, time_ns);
    return index < spans->count ? least(start_of(spans, index), time_ns) : time_ns;
}

int64_t spans_start_after(const struct spans *spans, int64_t time_ns)
{
    size_t index = index_at(spans, time_ns);
    return index < spans->count ? most(start_of(spans, index), time_ns) : INT64_MAX;
}

int64_t spans_within(const struct spans *spans, int64_t from_ns, int64_t to_ns)
{
    if (to_ns <= from_ns)
        return 0;
    size_t first = index_at(spans, from_ns);
    if (first == spans->count)
        return 0;
    if (to_ns <= spans->list[first].to_ns)
        return or_zero(to_ns - most(from_ns, start_of(spans, first)));
    return total_until(spans, index_at(spans, to_ns), to_ns) - total_until(spans, first, from_ns);
}

int64_t spans_common(const struct spans *spans, const struct spans *few)
{
    int64_t common_ns = 0;
    for (size_t i = 0; i < few->count; i++)
        common_ns += spans_within(spans, start_of(few, i), few->list[i].to_ns);
    return common_ns;
}

struct spans spans_clipped(const struct spans *spans, int64_t from_ns, int64_t to_ns)
{
    struct spans clipped = {0};
    for (size_t i = 0; i < spans->count; i++)
        spans_add(&clipped, most(start_of(spans, i), from_ns), least(spans->list[i].to_ns, to_ns));
    return clipped;
}

void spans_keep(struct spans *spans, const struct spans *other)
{
    struct spans both = {0};
    for (size_t i = 0, j = 0; i < spans->count && j < other->count;) {
        spans_add(&both, most(start_of(spans, i), start_of(other, j)),
                  least(spans->list[i].to_ns, other->list[j].to_ns));
        ++*(spans->list[i].to_ns < other->list[j].to_ns ? &i : &j);
    }
    spans_clear(spans);
    *spans = both;
}

void spans_merge(struct spans *spans, const struct spans *other)
{
    if (!other->count)
        return;
    struct spans either = {0};
    for (size_t i = 0, j = 0; i < spans->count || j < other->count;) {
        bool is_own =
            j == other->count || (i < spans->count && start_of(spans, i) < start_of(other, j));
        const struct spans *source = is_own ? spans : other;
        size_t index = is_own ? i++ : j++;
        spans_add(&either, start_of(source, index), source->list[index].to_ns);
    }
    spans_clear(spans);
    *spans = either;
}

void spans_remove(struct spans *spans, const struct spans *other)
{
    if (!spans->count)
        return;
    struct spans outside = {0};
    for (size_t i = 0; i <= other->count; i++)
        spans_add(&outside, i ? other->list[i - 1].to_ns : 0,
                  i < other->count ? start_of(other, i) : INT64_MAX);
    spans_keep(spans, &outside);
    spans_clear(&outside);
}

void spans_clear(struct spans *spans)
{
    free(spans->list);
    *spans = (struct spans){0};
}
