#include "analysis/input/csv/spreadsheets/meta_value.h"

#include "analysis/support/containers.h"

#include <inttypes.h>
#include <stdio.h>

#define DIGITS "0123456789"

static const char *const number_keys[] = {
    META_FORMAT,
    META_RANK,
    META_SAMPLE,
    META_CONNECTIONS,
    META_SITES,
    META_CLOCKS,
    META_BUSY_STREAMS,
    META_DROPPED_ROWS,
    META_DROPPED_TIMINGS,
    META_DROPPED_RANGES,
    META_DROPPED_CLOCK_READS,
    META_SELF_NS,
    META_GPU_COST_NS,
    META_WRITER_CPU_NS,
    META_ROWS,
    META_END,
};

/* `13.0` comes back as `13`, `13,0` or `13.00`. */
static void restore_version(struct meta_value *value, struct row *row)
{
    const char *major = row->detail, *rest = major + strspn(major, DIGITS);
    const char *minor = rest + (*rest == '.' || *rest == ',');
    if (rest == major || minor[strspn(minor, DIGITS)] || strlen(major) > SAFE_DIGITS)
        return;
    snprintf(value->text, sizeof value->text, "%.*s.%s", (int)(rest - major), major,
             minor[strspn(minor, "0")] ? minor : "0");
    row->detail = value->text;
}

bool meta_value_restore(struct meta_value *value, struct row *row, struct notation *notation,
                        struct problem *problem)
{
    if (row_is_meta(row, META_DRIVER))
        restore_version(value, row);
    size_t key = find_word(row->name, strlen(row->name), number_keys, COUNT_OF(number_keys));
    struct number number;
    /* Text that is no number is for the row's user to judge: `sample` may be `auto`. */
    if (key == COUNT_OF(number_keys) || number_parse(row->detail, &number) ||
        number.value == UNMEASURED)
        return true;
    if (!notation_read(notation, COLUMN_DETAIL, row->detail, &number.value, number_keys[key],
                       row->line, problem))
        return false;
    if (row->detail[strspn(row->detail, DIGITS)]) {
        snprintf(value->text, sizeof value->text, "%" PRId64, number.value);
        row->detail = value->text;
    }
    return true;
}
