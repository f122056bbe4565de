#include "analysis/model/calls.h"

#include "analysis/model/samples.h"

/* The tags that say why a call waited. */
#define WAIT_CAUSES (TAG_QUEUE_FULL | TAG_BLOCKING | TAG_POLL)

static struct calls *group_of(struct map *table, const struct row *row, const char *direction,
                              unsigned grouping_tags, UT_string *key)
{
    const unsigned prefix[] = {row->kind, row->tags & grouping_tags};
    size_t api_bytes = strlen(row->api) + 1;
    size_t direction_bytes = strlen(direction);
    utstring_clear(key);
    utstring_bincpy(key, prefix, sizeof prefix);
    utstring_bincpy(key, row->api, api_bytes);
    utstring_bincpy(key, direction, direction_bytes);

    struct calls *calls = map_find(table, utstring_body(key), utstring_len(key));
    if (!calls) {
        calls = map_add(table, utstring_body(key), utstring_len(key), sizeof *calls);
        calls->kind = row->kind;
        calls->api = copy_text(row->api);
        calls->direction = copy_text(direction);
        calls->tags = row->tags & grouping_tags;
    }
    if (row->tags & TAG_FAILED)
        calls->failed++;
    else if (row->tags & TAG_CAPTURED)
        calls->captured++;
    return calls;
}

static bool add_call(struct calls *calls, const struct row *row)
{
    calls->count++;
    return amount_add(&calls->call_ns, exact_sample(row->api_ns)) &&
           amount_add(&calls->blocked_ns, exact_sample(row->blocked_ns));
}

bool calls_add_copy(struct map *copies, const struct row *row, UT_string *key)
{
    const char *direction = row->kind == KIND_MEMCPY ? row->name : "";
    if (row->tags & TAG_MIXED)
        direction = "mixed";
    struct calls *calls = group_of(copies, row, direction, TAG_PAGEABLE, key);
    if (!did_run(row))
        return true;
    if (!add_call(calls, row) || !amount_add(&calls->bytes, exact_sample(row->bytes)) ||
        !amount_add(&calls->exec_ns, exec_sample(row)))
        return false;
    /* A synchronous copy costs its call, and an asynchronous one its execution. */
    int64_t call_ns = calls->call_ns.sum, exec_ns = calls->exec_ns.sum;
    calls->sort_ns = (uint64_t)(call_ns > exec_ns ? call_ns : exec_ns);
    return true;
}

bool calls_add_wait(struct map *waits, const struct row *row, UT_string *key)
{
    struct calls *calls = group_of(waits, row, "", WAIT_CAUSES, key);
    int64_t waiting_ns = waiting_sample(row).value;
    if (waiting_ns != UNMEASURED)
        calls->sort_ns += (uint64_t)waiting_ns;
    return add_call(calls, row);
}

bool calls_add_other(struct map *others, const struct row *row, UT_string *key)
{
    struct calls *calls = group_of(others, row, "", 0, key);
    /* A refused allocation allocated nothing, whatever it asked for. */
    if (did_run(row) && !amount_add(&calls->bytes, exact_sample(row->bytes)))
        return false;
    if (!add_call(calls, row))
        return false;
    calls->sort_ns = (uint64_t)calls->call_ns.sum;
    return true;
}

static int by_time(const void *left, const void *right)
{
    const struct calls *a = left, *b = right;
    if (a->sort_ns != b->sort_ns)
        return a->sort_ns > b->sort_ns ? -1 : 1;
    /* Break every tie, so that the order of a trace's rows cannot show in a report. */
    int order = strcmp(a->api, b->api);
    if (!order)
        order = strcmp(a->direction, b->direction);
    if (!order)
        order = (int)a->kind - (int)b->kind;
    return order ? order : (int)a->tags - (int)b->tags;
}

void calls_finish(struct map *table)
{
    map_sort(table, by_time);
}

static void release_calls(void *record)
{
    struct calls *calls = record;
    free(calls->api);
    free(calls->direction);
}

void calls_release(struct map *table)
{
    map_clear(table, release_calls);
}
