/* Each part repeats what its rows need, and closes with counts of its own. This gives each fact
 * once and the counts as sums. The rows `part`, `window_open` and `window_close` pass, and tell
 * what is missing. */
#include "analysis/input/parts/parts.h"

#include "analysis/input/imported/sink.h"
#include "analysis/support/map.h"

#include <inttypes.h>
#include <unistd.h>

/* In the order in which they end a trace. */
static const struct {
    const char *key;
    bool needs_end; /* of the last part; without that, a reader goes by the rows */
} counters[] = {
    {META_DROPPED_ROWS, false},    {META_DROPPED_TIMINGS, false},
    {META_DROPPED_RECORDS, false}, {META_UNMATCHED_RECORDS, false},
    {META_DROPPED_RANGES, false},  {META_DROPPED_CLOCK_READS, false},
    {META_SELF_NS, true},          {META_GPU_COST_NS, true},
    {META_WRITER_CPU_NS, true},
};
#define COUNTER_COUNT COUNT_OF(counters)

/* What is known of one part, once it is read. */
struct tally {
    int64_t counts[COUNTER_COUNT], recorded_rows, end_ns; /* UNMEASURED if it has no such row */
    int64_t rows;
    char *ending;
};

struct joint {
    row_taker *take;
    void *context;
    enum row_answer answer;
    struct map facts;   /* a set of the meta rows that were given */
    struct map pending; /* of struct row, by the id of the final row that has yet to come */
    UT_string key;
    struct tally part;
    int64_t sums[COUNTER_COUNT], rows, lost_rows;
    int64_t number, pid, last_id, line;
    int64_t reached_ns; /* the latest call's start */
    bool is_open;       /* the window */
};

static void give(struct joint *joint, const struct row *row, struct problem *problem)
{
    joint->rows += row->kind != KIND_META;
    if (joint->answer == ROW_TAKEN)
        joint->answer = joint->take(joint->context, row, problem);
}

static void give_meta(struct joint *joint, const char *key, const char *text,
                      struct problem *problem)
{
    struct sink blank = {.pid = joint->pid};
    struct row row = sink_meta(&blank, key);
    row.line = joint->line;
    row.id = joint->last_id == UNMEASURED ? UNMEASURED : ++joint->last_id;
    row.detail = text;
    give(joint, &row, problem);
}

static void give_number(struct joint *joint, const char *key, int64_t number,
                        struct problem *problem)
{
    char *text = format_text("%" PRId64, number);
    if (number != UNMEASURED)
        give_meta(joint, key, text, problem);
    free(text);
}

#define TEXTS_OF(row)                                                                              \
    {                                                                                              \
        &(row)->kind_text, &(row)->api, &(row)->name, &(row)->symbol, &(row)->grid, &(row)->block, \
            &(row)->site, &(row)->detail                                                           \
    }

static void release_row(void *record)
{
    const char **texts[] = TEXTS_OF((struct row *)record);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free((char *)*texts[i]);
}

/* Whether it never finished is known only at the end. Its latest row says most. */
static void hold(struct joint *joint, const struct row *row, int64_t of)
{
    struct row *held = map_obtain(&joint->pending, &of, sizeof of, sizeof *row);
    release_row(held);
    *held = *row;
    const char **texts[] = TEXTS_OF(held);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = copy_text(*texts[i]);
}

static void supersede(struct joint *joint, int64_t id)
{
    struct row *held = map_find(&joint->pending, &id, sizeof id);
    if (!held)
        return;
    release_row(held);
    map_remove(&joint->pending, held);
}

static void end_range(struct row *held, int64_t end_ns)
{
    free((char *)held->kind_text);
    held->kind_text = copy_text(kind_names[held->kind = KIND_RANGE]);
    held->id = row_detail_number(held, DETAIL_OF);
    held->api_ns = or_zero(end_ns - or_zero(held->start_ns));
    held->tags |= TAG_UNFINISHED;
}

/* A call whose final row is in a part that is not here did not hang. A range is taken to end where
 * the rows do, at `until_ns`, unless a later part says more. */
static void forget_pending(struct joint *joint, int64_t until_ns)
{
    for (struct row *held = map_first(&joint->pending), *next; held; held = next) {
        next = map_next(held);
        if (!row_is_about_range(held))
            supersede(joint, row_detail_number(held, DETAIL_OF));
        else if (held->kind == KIND_PENDING && until_ns != UNMEASURED)
            end_range(held, until_ns);
    }
}

static int64_t *closing_number(struct tally *part, const struct row *row)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (row_is_meta(row, counters[i].key))
            return &part->counts[i];
    return row_is_meta(row, META_ROWS)  ? &part->recorded_rows
           : row_is_meta(row, META_END) ? &part->end_ns
                                        : NULL;
}

static bool is_new_fact(struct joint *joint, const struct row *row)
{
    utstring_clear(&joint->key);
    utstring_printf(&joint->key, "%" PRId64 " %" PRId64, row->device, row->stream);
    const char *const texts[] = {row->name, row->symbol, row->site, row->detail};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        utstring_bincpy(&joint->key, texts[i], strlen(texts[i]) + 1);
    bool *is_known = map_obtain(&joint->facts, utstring_body(&joint->key),
                                utstring_len(&joint->key), sizeof *is_known);
    bool is_new = !*is_known;
    *is_known = true;
    return is_new;
}

static bool take_meta(struct joint *joint, const struct row *row, struct problem *problem)
{
    int64_t *closing = closing_number(&joint->part, row), value = UNMEASURED;
    bool is_part = row_is_meta(row, META_PART), opens = row_is_meta(row, META_WINDOW_OPEN);
    if ((closing || is_part) && !row_read_number(row, row->detail, row->name, &value, problem))
        return false;
    joint->pid = joint->pid == UNMEASURED ? row->pid : joint->pid;
    if (is_part)
        joint->number = most(joint->number, value);
    if (closing) {
        *closing = most(*closing, value);
    } else if (row_is_meta(row, META_ENDING)) {
        free(joint->part.ending);
        joint->part.ending = copy_text(row->detail);
    } else if (opens || row_is_meta(row, META_WINDOW_CLOSE)) {
        joint->is_open = opens;
        give(joint, row, problem);
    } else if (is_new_fact(joint, row)) {
        give(joint, row, problem);
    }
    return true;
}

static enum row_answer take_row(void *context, const struct row *row, struct problem *problem)
{
    struct joint *joint = context;
    joint->line = row->line;
    joint->part.rows += row->kind != KIND_META;
    if (row->kind == KIND_UNKNOWN) {
        give(joint, row, problem);
        return joint->answer;
    }
    joint->last_id = most(joint->last_id, least(row->id, INT64_MAX / 2));
    if (row->kind == KIND_META)
        return take_meta(joint, row, problem) ? joint->answer : ROW_REFUSED;
    int64_t of = row->kind == KIND_PENDING ? row_detail_number(row, DETAIL_OF) : UNMEASURED;
    if (of != UNMEASURED) {
        hold(joint, row, of);
        return joint->answer;
    }
    joint->reached_ns = most(joint->reached_ns, row->start_ns);
    supersede(joint, row->id);
    give(joint, row, problem);
    return joint->answer;
}

static void begin_part(struct joint *joint)
{
    free(joint->part.ending);
    joint->part = (struct tally){.recorded_rows = UNMEASURED, .end_ns = UNMEASURED};
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        joint->part.counts[i] = UNMEASURED;
}

static void add_up_part(struct joint *joint)
{
    const struct tally *part = &joint->part;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (part->counts[i] == UNMEASURED)
            continue;
        joint->sums[i] = or_zero(joint->sums[i]);
        add_capped(&joint->sums[i], part->counts[i]);
    }
    if (part->recorded_rows != UNMEASURED)
        joint->lost_rows += least(part->recorded_rows, UINT32_MAX) - part->rows;
}

/* Before a part that does not follow on from the one that was read last. */
static void leave_gap(struct joint *joint, struct problem *problem)
{
    int64_t until_ns = joint->part.end_ns == UNMEASURED ? joint->reached_ns : joint->part.end_ns;
    if (joint->is_open)
        give_number(joint, META_WINDOW_CLOSE, until_ns, problem);
    joint->is_open = false;
    forget_pending(joint, until_ns);
}

static void give_closing_rows(struct joint *joint, struct problem *problem)
{
    const struct tally *last = &joint->part;
    if (last->ending && strcmp(last->ending, ENDING_NEXT_PART) == 0)
        forget_pending(joint, UNMEASURED);
    for (const struct row *held = map_first(&joint->pending); held; held = map_next(held))
        give(joint, held, problem);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (!counters[i].needs_end || last->end_ns != UNMEASURED)
            give_number(joint, counters[i].key, joint->sums[i], problem);
    if (last->ending)
        give_meta(joint, META_ENDING, last->ending, problem);
    give_number(joint, META_ROWS, or_zero(joint->rows + joint->lost_rows), problem);
    give_number(joint, META_END, last->end_ns, problem);
}

/* The set's name has the last file's, so the line would be taken for one of that. */
static void blame_part(const struct part_file *file, struct problem *problem)
{
    struct problem inner = *problem;
    if (inner.line)
        problem_set(problem, 0, "%s:%" PRId64 ": %s", basename(file->path), inner.line,
                    inner.cause);
    else
        problem_set(problem, 0, "%s: %s", basename(file->path), inner.cause);
}

static bool read_files(struct joint *joint, const struct part_set *set, file_reader *read,
                       struct ending *whole, struct problem *problem)
{
    const struct part_file *end = set->files + set->count;
    for (const struct part_file *file = set->files; file < end && joint->answer == ROW_TAKEN;
         file++) {
        /* A file that `convert` joined holds several. A running job deletes its oldest. */
        bool may_be_gone = file + 1 < end;
        if (file->number <= joint->number || (may_be_gone && access(file->path, F_OK) != 0))
            continue;
        bool follows_cut = joint->number && joint->part.end_ns == UNMEASURED;
        whole->cut_part = follows_cut && !whole->cut_part ? joint->number : whole->cut_part;
        if (follows_cut || (joint->number && file->number > joint->number + 1))
            leave_gap(joint, problem);
        struct tally before = joint->part;
        joint->part.ending = NULL;
        begin_part(joint);
        struct ending ending = {0};
        bool is_read = read(file->path, take_row, joint, &ending, problem);
        if (!is_read && may_be_gone && joint->answer == ROW_TAKEN && joint->number < file->number &&
            access(file->path, F_OK) != 0) {
            joint->part = before;
            continue;
        }
        free(before.ending);
        if (!is_read) {
            if (set->count > 1)
                blame_part(file, problem);
            return false;
        }
        add_up_part(joint);
        ending.cut_part = whole->cut_part;
        ending.absent_columns |= whole->absent_columns;
        *whole = ending;
    }
    return true;
}

bool parts_read(const struct part_set *set, file_reader *read, row_taker *take, void *context,
                struct ending *ending, struct problem *problem)
{
    struct joint joint = {take, context, ROW_TAKEN, .pid = UNMEASURED, .last_id = UNMEASURED};
    struct ending whole = {0};
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        joint.sums[i] = UNMEASURED;
    utstring_init(&joint.key);
    bool is_read = read_files(&joint, set, read, &whole, problem);
    if (is_read)
        give_closing_rows(&joint, problem);
    if (ending)
        *ending = whole;
    free(joint.part.ending);
    utstring_done(&joint.key);
    map_clear(&joint.facts, NULL);
    map_clear(&joint.pending, release_row);
    return is_read && joint.answer != ROW_REFUSED;
}
